// The object that asks a remediator to mend a Machine, as the Machine API makes it.

import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import { KINDS } from '../../../../libs/resources/kinds.js';
import type { RemediationTemplate } from '../../../../libs/resources/machine-health-check.js';
import { type JsonObject, objectAt, textAt } from '../../../../libs/util/json.js';

const CLONED_FROM_NAME = 'machine.openshift.io/cloned-from-name';
const CLONED_FROM_GROUP_KIND = 'machine.openshift.io/cloned-from-groupkind';
/** Medik8s' remediators find the Node by this where no Machine owns the request. */
const NODE_NAME = 'remediation.medik8s.io/node-name';
/** Tells Drover's requests from those that a Machine API made from the same template. */
const MACHINE_UID = 'drover.dev/machine-uid';

/** `body` is the template's `spec.template`. */
export function typeOfRequest(template: RemediationTemplate, body: JsonObject) {
  return {
    apiVersion: textAt(body, 'apiVersion') || template.apiVersion,
    kind: textAt(body, 'kind') || template.kind.replace(/Template$/, ''),
  };
}

function originOf({ apiVersion, kind, name }: RemediationTemplate) {
  const group = apiVersion.split('/').slice(0, -1);
  return { [CLONED_FROM_NAME]: name, [CLONED_FROM_GROUP_KIND]: [kind, ...group].join('.') };
}

export function isMadeFrom(template: RemediationTemplate, annotations: Record<string, string> = {}): boolean {
  return Object.entries(originOf(template)).every(([key, value]) => annotations[key] === value);
}

/** Its Machine has been removed, and no step will delete it: it arrived after it had been given up. */
export function isLeftBehind(fleet: Fleet, annotations: Record<string, string> = {}): boolean {
  const uid = annotations[MACHINE_UID] ?? '';
  return fleet.tombstone(uid) !== undefined && !removalsOf(fleet).remediations[uid];
}

export function requestFor(
  { ref, node }: Machine,
  template: RemediationTemplate,
  body: JsonObject,
  owned: boolean,
) {
  const { kind, name, namespace, uid } = ref;
  return {
    ...body,
    ...typeOfRequest(template, body),
    metadata: {
      name,
      namespace,
      labels: objectAt(body, 'metadata', 'labels'),
      annotations: {
        ...objectAt(body, 'metadata', 'annotations'),
        ...originOf(template),
        [MACHINE_UID]: uid,
        ...(!owned && node && { [NODE_NAME]: node.name }),
      },
      ownerReferences: owned ? [{ apiVersion: KINDS.Machine.apiVersion, kind, name, uid }] : undefined,
    },
  };
}
