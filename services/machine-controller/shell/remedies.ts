// What to do about a cloud's error, by its class and its actuator's diagnosis. The only codes here are Drover's own.
import { type Account, type CloudError, ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';

const OWN_FAULTS: Record<string, (account: Account, errorClass: ErrorClass) => string> = {
  ActuatorUnavailable: ({ provider }) =>
    `Start the ${provider} actuator, or read its log for why it is down.`,
  NoActuator: ({ provider }) => `Restart Drover with the ${provider} actuator.`,
  UserDataUnavailable: () =>
    'Put the user data secret in place, with the key userData. If the error says that the Kubernetes API failed, mend that instead.',
  InvalidInfrastructure: () => 'Apply a mended Infrastructure.',
  AccountChanged: (account) => `Point ${credentialsOf(account)} back at the account that this belongs in.`,
  AccountNotAllowed: (account) => `Point ${credentialsOf(account)} at an allowed account, or allow this one.`,
  ObserveOnly: () => 'Let Drover act: it only observes.',
  CredentialsUnavailable: (account, errorClass) =>
    errorClass === ErrorClass.TRANSIENT
      ? `Bring the Kubernetes API back, or put ${credentialsOf(account)} in the folder of --secrets-dir.`
      : `Put ${credentialsOf(account)} in place. It is read again at each attempt.`,
};

/** Such as "the providerSpec's ami". */
export function fieldAtFault({ diagnosis }: CloudError): string {
  return diagnosis?.fields.length
    ? `the providerSpec's ${diagnosis.fields.join(' and ')}`
    : 'the providerSpec';
}

/** For a Machine that failed with no refusal on record, such as one whose VM was accepted and then died. */
export function remedyForDeath(error: CloudError | undefined): string {
  if (error?.errorClass === ErrorClass.CAPACITY)
    return 'The cloud had no capacity. Wait, or use another zone or size';
  return error?.errorClass === ErrorClass.QUOTA ? 'Have the quota raised' : 'Mend that cause';
}

export function remedyFor(error: CloudError, account: Account): string {
  const { errorClass, code } = error;
  if (Object.hasOwn(OWN_FAULTS, code)) return OWN_FAULTS[code]?.(account, errorClass) ?? '';
  switch (errorClass) {
    case ErrorClass.AUTH:
      return remedyForAuth(error, account);
    case ErrorClass.CAPACITY:
      return error.diagnosis?.cause === ErrorCause.SUBNET_FULL
        ? 'The subnet has no free address. Free some, or use another subnet.'
        : 'The cloud has no capacity for this now. Wait, or use another zone or size.';
    case ErrorClass.QUOTA:
      return `Have the quota raised${account.region && ` in ${account.region}`}, or use less of it.`;
    case ErrorClass.THROTTLED:
      return "The cloud is throttling calls, and Drover slows down by itself. If it lasts, slow the account's other clients or have the rate limit raised.";
    case ErrorClass.INVALID:
      return error.mayBeLag || error.lacksNetwork
        ? 'Check that what the error names exists. If it is new, the cloud may only be catching up.'
        : 'Mend what the error names. The cloud will not take the request as it is.';
    default:
      return "Wait. If it lasts, mend what the error names, or check the cloud's status and the actuator's route to it.";
  }
}

function remedyForAuth({ diagnosis, action }: CloudError, account: Account): string {
  const credentials = credentialsOf(account);
  switch (diagnosis?.cause) {
    case ErrorCause.NOT_PERMITTED:
      return `Allow ${action || 'the call'} for ${credentials}.`;
    case ErrorCause.REQUEST_EXPIRED:
      return `Set the clock of the actuator's host, or renew the session token in ${credentials}.`;
    case ErrorCause.ACCOUNT_NOT_SERVED:
      return `The cloud does not serve this account here. Check its standing, and that ${credentials} names the right one.`;
    default:
      return `The cloud refuses the credentials. Renew ${credentials}; no restart is needed.`;
  }
}

function credentialsOf({ credentials }: Account): string {
  return credentials
    ? `the secret ${credentials.namespace}/${credentials.name}`
    : "the actuator's default credentials";
}
