// How an actuator runs the checks that `drover plan` and `drover doctor` show.

import type { Checklist, Checklists, CheckRequest_Item } from '../gen/drover/v1/actuator.js';
import { type Allowance, CheckStatus } from '../gen/drover/v1/check.js';
import { ErrorCause, ErrorClass, Purpose, type SecretRef } from '../gen/drover/v1/cloud.js';
import {
  type Aspect,
  checkOf,
  failedWith,
  notChecked,
  passed,
  type Verdict,
  warned,
} from '../providers/aspects.js';
import { inStep } from './call-context.js';
import { asFailure, CloudFailure, fault } from './failure.js';
import { type SecretSource, secretName } from './secrets.js';

type Supply = Omit<Allowance, 'aspect'>;

/** Text says what a check that passed has found. */
type Outcome = string | Verdict | Supply;

/** Each gives its outcomes, or throws a CloudFailure. */
export type Probes = Partial<Record<Aspect, () => Promise<Outcome | Outcome[]>>>;

const OPTIONAL_RIGHTS = 'Grant the optional rights in deploy/policies.';

/** Every probe runs, so that one fault hides no other. */
async function runProbes(probes: Probes): Promise<Checklist> {
  const results = await Promise.all(
    (Object.keys(probes) as Aspect[]).map(async (aspect) => {
      const outcomes = await probes[aspect]?.().catch((thrown: unknown) =>
        failedWith(asFailure(thrown).error),
      );
      return [outcomes ?? []].flat().map((outcome) => ({ aspect, outcome }));
    }),
  );
  const list: Checklist = { checks: [], allowances: [] };
  for (const { aspect, outcome } of results.flat()) {
    if (typeof outcome === 'string') list.checks.push(checkOf(aspect, passed(outcome)));
    else if ('status' in outcome) list.checks.push(checkOf(aspect, outcome));
    else list.allowances.push({ ...outcome, aspect });
  }
  return list;
}

export async function runChecks(
  account: Probes,
  items: CheckRequest_Item[],
  probesOf: (item: CheckRequest_Item) => Probes,
): Promise<Checklists> {
  const wantedOf = (item: CheckRequest_Item): Probes => {
    try {
      return Object.fromEntries(
        Object.entries(probesOf(item)).filter(([aspect]) => !item.skipped.includes(aspect)),
      );
    } catch (thrown) {
      return { settings: () => Promise.reject(thrown) };
    }
  };
  const { checks } = await runProbes(account);
  return { account: checks, lists: await Promise.all(items.map((item) => runProbes(wantedOf(item)))) };
}

/** For a read that no launch depends on: only a plain "not there" fails the check. */
export async function ifReadable<T>(what: string, read: () => Promise<T>): Promise<T | Verdict> {
  try {
    return await inStep({ purpose: Purpose.CHECK }, read);
  } catch (thrown) {
    const { error } = asFailure(thrown);
    if (error.errorClass === ErrorClass.INVALID) throw thrown;
    const remedy = error.diagnosis?.cause === ErrorCause.NOT_PERMITTED ? OPTIONAL_RIGHTS : '';
    return { ...notChecked(`${what} cannot be read`, remedy), error };
  }
}

/** For a check that builds on look-ups whose failure has a check of its own. */
export async function building<Found, T>(
  lookUp: Promise<Found>,
  next: (found: Found) => Promise<T>,
): Promise<T | Verdict> {
  const found = await lookUp.catch(asFailure);
  return found instanceof CloudFailure ? notChecked('it depends on a look-up that failed') : next(found);
}

/** Shares each read among the items of one request, even a read that fails. */
export function sharedReads() {
  const reads = new Map<string, Promise<unknown>>();
  return <T>(key: unknown[], read: () => Promise<T>): Promise<T> => {
    const text = JSON.stringify(key);
    if (!reads.has(text)) reads.set(text, read());
    return reads.get(text) as Promise<T>;
  };
}

export type Once = ReturnType<typeof sharedReads>;

export function checkArchitecture(
  image: string,
  size: { name: string; architectures: string[] },
  fields: string[],
): string {
  if (size.architectures.includes(image)) return `${image}, for both the image and the size`;
  throw new CloudFailure({
    errorClass: ErrorClass.INVALID,
    code: 'ArchitectureMismatch',
    message: `the image is for ${image}, and ${size.name} is ${size.architectures.join(' or ')}`,
    diagnosis: { cause: ErrorCause.UNSPECIFIED, fields },
  });
}

export function lackedRight(right: string, remedy: string): Verdict {
  const { error } = fault(ErrorClass.AUTH, 'RightMissing', `the credentials lack ${right}`);
  return { status: CheckStatus.FAILED, error, remedy };
}

/** Says where a secret comes from, and warns if the cluster has another of its name. */
export async function checkOrigin(
  secrets: SecretSource,
  secret: SecretRef,
  keys: readonly string[],
): Promise<Verdict> {
  const { place, hides } = await secrets.originOf(secret, keys);
  const found = `${secretName(secret)}, from ${place}`;
  if (!hides) return passed(found);
  if (hides === 'equal')
    return passed(`${found}; it overrides the cluster's Secret, which has the same values`);
  if (hides === 'unreadable')
    return passed(`${found}; it would override a Secret in the cluster, which cannot be read`);
  return warned(
    `${found}; it overrides the cluster's Secret, which has other values`,
    "Remove that folder if the cluster's Secret is the one to use.",
  );
}
