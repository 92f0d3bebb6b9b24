import { ErrorClass } from '../gen/drover/v1/cloud.js';
import { variableOf } from '../service/settings.js';
import { fault } from './failure.js';

/** `noun` is the cloud's word for an account, and `key` the setting's. An empty list allows every account. */
export function accountGuard(noun: string, key: string) {
  return (allowed: readonly string[] | undefined, id: string): void => {
    if (!allowed?.length || allowed.includes(id.toLowerCase())) return;
    const message = `the ${noun} ${id} is not allowed: ${variableOf(key)} lists only ${allowed.join(', ')}`;
    throw fault(ErrorClass.AUTH, 'AccountNotAllowed', message);
  };
}
