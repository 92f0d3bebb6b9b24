import type { Examined } from '../../libs/gen/drover/v1/doctor.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { counted } from '../../libs/util/text.js';
import { checkData, statusOf } from '../advice/checks.js';

export function titleOf({ subject, account }: Examined): string {
  const { kind = '', namespace = '', name = '' } = subject ?? {};
  if (kind !== 'Account')
    return name ? `${kind} ${namespace === DEFAULT_NAMESPACE ? '' : `${namespace}/`}${name}` : kind;
  const { provider, region, credentials } = account ?? {};
  const secret = credentials ? `the secret ${credentials.namespace}/${credentials.name}` : 'no secret';
  return `Account on ${provider}${region && ` in ${region}`}, with ${secret}`;
}

export function tallyOf(subjects: Examined[]) {
  const statuses = subjects.flatMap(({ checks }) => checks.map(statusOf));
  const count = (status: string) => statuses.filter((each) => each === status).length;
  return {
    ok: count('ok'),
    warnings: count('warning'),
    notChecked: count('not checked'),
    failed: count('failed'),
  };
}

export function summaryOf(subjects: Examined[]): string {
  const { ok, warnings, notChecked, failed } = tallyOf(subjects);
  return `${ok} ok, ${counted(warnings, 'warning')}, ${notChecked} not checked, ${failed} failed.`;
}

export function doctorData(subjects: Examined[]) {
  return {
    subjects: subjects.map(({ subject, account, checks }) => ({
      kind: subject?.kind,
      namespace: subject?.namespace || undefined,
      name: subject?.name || undefined,
      account,
      checks: checks.map(checkData),
    })),
    totals: tallyOf(subjects),
  };
}
