import { ErrorClass, type SecretRef } from '../gen/drover/v1/cloud.js';
import { conceal } from './call-context.js';
import { fault } from './failure.js';
import { type SecretSource, SecretUnavailable, secretName } from './secrets.js';

export const USER_DATA_KEY = 'userData';

/** Gives the user data in base64. Its absence is TRANSIENT: the secret may be on its way. */
export async function readUserData(secrets: SecretSource, secret: SecretRef): Promise<string> {
  try {
    const value = (await secrets.read(secret, [USER_DATA_KEY])).get(USER_DATA_KEY);
    if (!value) throw new SecretUnavailable(`it has no key ${USER_DATA_KEY}`);
    const encoded = value.toString('base64');
    conceal(encoded, value.toString());
    return encoded;
  } catch (error) {
    if (!(error instanceof SecretUnavailable)) throw error;
    const message = `cannot read the user data secret ${secretName(secret)}: ${error.message}`;
    throw fault(ErrorClass.TRANSIENT, 'UserDataUnavailable', message);
  }
}
