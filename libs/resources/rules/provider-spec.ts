import type { MachineFacts } from '../../providers/cloud.js';
import { CLOUDS, providerOfKind, SPEC_KINDS } from '../../providers/clouds.js';
import { PROVIDERS, type Provider } from '../../providers/provider.js';
import { quote } from '../../schema/messages.js';
import type { Report } from '../../schema/report.js';
import { type JsonObject, textAt } from '../../util/json.js';
import type { AdmissionContext } from '../manifest.js';
import { asWritten } from './as-written.js';
import { withUsualSecret } from './usual-secret.js';

const KIND_CHOICES = SPEC_KINDS.join(' or ');
const TITLES = new Intl.ListFormat('en').format(Object.values(CLOUDS).map(({ title }) => title));

export interface ProviderSpecFacts extends MachineFacts, Pick<AdmissionContext, 'hasSecret'> {
  /** The `kind` of the stored value. */
  storedKind?: string;
}

/** Gives the value with its defaults and its `kind`, or undefined if it cannot be read. */
export function admitProviderSpec(
  value: JsonObject,
  facts: ProviderSpecFacts,
  report: Report,
): JsonObject | undefined {
  const provider = chooseProvider(value, facts, report.at('kind'));
  if (!provider) return undefined;
  const cloud = CLOUDS[provider];
  const isNew = facts.storedKind !== cloud.machine.specKind;
  const spec = cloud.admit(
    isNew ? withUsualSecret(value, provider, facts.namespace, facts) : value,
    { ...facts, asksForLaunch: (spec) => [spec, asWritten(spec, value)].every(facts.asksForLaunch) },
    report,
  );
  const apiVersion = textAt(spec, 'apiVersion');

  const expected = new RegExp(`^(machine|${provider}providerconfig)\\.openshift\\.io/v1(beta1)?$`);
  if (apiVersion && !expected.test(apiVersion)) {
    report
      .at('apiVersion')
      .warn(`${quote(apiVersion)} is unexpected, and read as machine.openshift.io/v1beta1`);
  }
  return spec && asWritten(spec, value);
}

function chooseProvider(
  { kind }: JsonObject,
  { infrastructure }: MachineFacts,
  report: Report,
): Provider | undefined {
  if (kind) {
    const named = providerOfKind(kind);
    if (!named) report.error(`must be ${KIND_CHOICES}, since Drover runs Machines on ${TITLES}`);
    return named;
  }
  const platform = (
    textAt(infrastructure, 'platformStatus', 'type') || textAt(infrastructure, 'platform')
  ).toLowerCase();
  const implied = PROVIDERS.find((provider) => provider === platform);
  if (!implied) report.error(`is required unless an Infrastructure names the platform; give ${KIND_CHOICES}`);
  return implied;
}
