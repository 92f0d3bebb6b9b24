import { type CloudError, type Diagnosis, ErrorCause, ErrorClass } from '../gen/drover/v1/cloud.js';

/** In each list, the first pattern that matches wins. */
interface Signs {
  /** By an error's code. */
  causes: [RegExp, ErrorCause][];
  /** By an invalid request's action and code. */
  fields: [RegExp, ...string[]][];
}

type Refusal = Pick<CloudError, 'errorClass' | 'code'> & { action?: string };

export function diagnoser(signs: Signs) {
  return ({ errorClass, code, action = '' }: Refusal): Diagnosis | undefined => {
    const cause = signs.causes.find(([pattern]) => pattern.test(code))?.[1] ?? ErrorCause.UNSPECIFIED;
    const suspects = errorClass === ErrorClass.INVALID ? signs.fields : [];
    const [, ...fields] = suspects.find(([pattern]) => pattern.test(`${action} ${code}`)) ?? [];
    return cause === ErrorCause.UNSPECIFIED && fields.length === 0 ? undefined : { cause, fields };
  };
}
