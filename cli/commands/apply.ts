import { ApplyOutcome, type ApplyResponse } from '../../libs/gen/drover/v1/controller.js';
import type { InfrastructureStatus } from '../../libs/resources/infrastructure.js';
import { isKindName, type KindName } from '../../libs/resources/kinds.js';
import { matches, parseSelector } from '../../libs/resources/selector.js';
import { isAboutUnknownField, Report } from '../../libs/schema/report.js';
import { UserError } from '../../libs/util/errors.js';
import { objectAt } from '../../libs/util/json.js';
import { type Controller, describeFailure, isRefusal, withController } from '../client/controller.js';
import type { Ref } from '../client/served.js';
import { type InputManifest, readManifests } from '../input/manifests.js';
import { formatProblem } from '../input/problem.js';
import type { ChangeOptions, SelectOptions } from '../options.js';
import { qualifiedName } from '../output/objects.js';
import { fail, print, warn } from '../terminal.js';
import { waitUntilProvisioned } from '../wait/wait.js';
import { confirmIfLarge } from './confirm.js';

export interface InputOptions extends SelectOptions {
  validate: 'strict' | 'warn' | 'ignore' | 'true' | 'false';
}

interface ApplyOptions extends InputOptions, ChangeOptions {}

const OUTCOME_WORDS: Partial<Record<ApplyOutcome, string>> = {
  [ApplyOutcome.CREATED]: 'created',
  [ApplyOutcome.CONFIGURED]: 'configured',
  [ApplyOutcome.UNCHANGED]: 'unchanged',
};

export const isStrict = ({ validate }: InputOptions) => validate === 'strict' || validate === 'true';

export async function runApply(options: ApplyOptions): Promise<void> {
  const manifests = await manifestsToApply(options);
  if (manifests.length === 0) return;
  if (options.dryRun === 'client') return checkLocally(manifests, options);

  await confirmIfLarge(
    manifests.map(({ value }) => ({
      $case: 'apply',
      value: { objectJson: JSON.stringify(value), strict: isStrict(options) },
    })),
    options,
  );
  await withController(options, async (controller) => {
    const applied: Ref[] = [];
    for (const manifest of manifests) {
      const { outcome, object, ...findings } = await send(controller, manifest, options);
      report(manifest, findings, options);
      const word = OUTCOME_WORDS[outcome];
      if (!word) continue;
      const { kind, namespace } = manifest;
      const name = object?.name || manifest.name;
      print(`${qualifiedName(kind, name)} ${word}${options.dryRun === 'server' ? ' (server dry run)' : ''}`);
      applied.push({ kind, namespace, name, uid: object?.uid });
    }
    if (options.wait && options.dryRun === 'none')
      await waitUntilProvisioned(controller, applied, options.timeout);
  });
}

const LAST = 2;
const APPLY_ORDER: Record<KindName, number> = {
  // The other objects take defaults from it.
  Infrastructure: 0,
  // A set that came before its exported Machines would launch others in their place.
  Machine: 1,
  MachineSet: LAST,
  MachineHealthCheck: LAST,
  MachineDisruptionBudget: LAST,
  Headroom: LAST,
  PriceList: LAST,
  MachineAutoscaler: LAST,
  ClusterAutoscaler: LAST,
  Network: LAST,
};

export async function manifestsToApply(options: InputOptions): Promise<InputManifest[]> {
  const selector = parseSelector(options.selector ?? '');
  const all = await readManifests(options);
  const chosen = all.filter(({ value }) =>
    matches(selector, objectAt(value, 'metadata', 'labels') as Record<string, string>),
  );
  if (chosen.length === 0 && all.length > 0)
    throw new UserError('no object in the input matches the selector');
  const rank = ({ kind }: InputManifest) => (isKindName(kind) ? APPLY_ORDER[kind] : LAST);
  return chosen.sort((a, b) => rank(a) - rank(b));
}

async function send(
  controller: Controller,
  { value }: InputManifest,
  options: ApplyOptions,
): Promise<ApplyResponse> {
  try {
    const dryRun = options.dryRun !== 'none';
    return await controller.apply({ objectJson: JSON.stringify(value), strict: isStrict(options), dryRun });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return {
      outcome: ApplyOutcome.REFUSED,
      warnings: [],
      errors: [{ path: [], message: describeFailure(error) }],
    };
  }
}

/** Judges each object as a new one, with no running Drover. */
async function checkLocally(manifests: InputManifest[], options: ApplyOptions): Promise<void> {
  const { admitApply } = await import('../../libs/resources/admission.js');
  const { checkOptions } = await import('../../libs/resources/rules/set-options.js');
  let infrastructure: InfrastructureStatus | undefined;
  for (const manifest of manifests) {
    const admission = admitApply(manifest.value, {
      deleting: false,
      strict: isStrict(options),
      infrastructure,
    });
    const findings = new Report(isStrict(options), [...admission.errors], [...admission.warnings]);
    if (admission.manifest) checkOptions(admission.manifest, findings);
    report(manifest, findings, options);
    if (!admission.manifest || findings.errors.length > 0) continue;
    infrastructure = (admission.manifest.status as InfrastructureStatus | undefined) ?? infrastructure;
    print(`${qualifiedName(manifest.kind, manifest.name || manifest.generateName)} created (dry run)`);
  }
}

export function report(
  { locate }: InputManifest,
  { warnings, errors }: Pick<ApplyResponse, 'warnings' | 'errors'>,
  { validate }: InputOptions,
): void {
  const ignoreUnknown = validate === 'ignore' || validate === 'false';
  for (const warning of warnings) {
    if (!(ignoreUnknown && isAboutUnknownField(warning))) warn(formatProblem(locate(warning)));
  }
  for (const error of errors) fail(formatProblem(locate(error)));
}
