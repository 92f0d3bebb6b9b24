import { DoctorDefinition, type Examined } from '../../libs/gen/drover/v1/doctor.js';
import { checkOf, hasFailed, notChecked } from '../../libs/providers/aspects.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import type { GrpcConnection } from '../../libs/service/grpc-client.js';
import { UserError } from '../../libs/util/errors.js';
import { jsonEqual } from '../../libs/util/json.js';
import { CHECKS_MS, checkLines } from '../advice/checks.js';
import type { AdviceOptions } from '../advice/explain.js';
import { describeFailure, withService } from '../client/controller.js';
import { type InputOptions, manifestsToApply } from '../commands/apply.js';
import { printData } from '../output/data.js';
import { fail, note, print } from '../terminal.js';
import { doctorData, summaryOf, titleOf } from './output.js';
import { defaultReportName, requireWritable, writeReport } from './report.js';

const DEFAULT_TIMEOUT_MS = 15 * 60_000;

type Doctor = GrpcConnection<typeof DoctorDefinition>['client'];

interface DoctorOptions extends InputOptions, AdviceOptions {
  launch?: string;
  timeout?: number;
  report?: string;
  version: string;
}

export async function runDoctor(options: DoctorOptions): Promise<void> {
  const { launch, output } = options;
  if (launch && options.filename)
    throw new UserError('--launch needs a set that is applied, so it cannot go with -f');
  if (!launch && options.timeout !== undefined) throw new UserError('--timeout is only for --launch');
  if (options.timeout !== undefined && options.timeout < 1000)
    throw new UserError('--timeout must be at least 1s');
  const manifests = options.filename ? await manifestsToApply(options) : [];
  if (options.filename && manifests.length === 0) return;
  const path = options.report ?? (launch && defaultReportName());
  if (path) await requireWritable(path);

  const subjects: Examined[] = [];
  const take = (examined: Examined) => {
    const last = subjects.at(-1);
    const continues = last && examined.subject?.uid && last.subject?.uid === examined.subject.uid;
    if (continues) last.checks.push(...examined.checks);
    else subjects.push(examined);
    if (output) return;
    if (!continues) print(titleOf(examined));
    for (const line of examined.checks.flatMap((check) => checkLines(check))) print(`  ${line}`);
  };
  await withService(DoctorDefinition, options, async (doctor) => {
    const objectsJson = manifests.map(({ value }) => JSON.stringify(value));
    const found: Examined[] = [];
    for await (const { examined } of doctor.examine({ objectsJson }, { deadlineMs: CHECKS_MS }))
      if (examined) found.push(examined);
    const set = launch ? setNamed(launch, options, found) : undefined;
    found.forEach(take);
    if (set) await runTrial(doctor, set, found, options.timeout ?? DEFAULT_TIMEOUT_MS, take);
  });

  if (output) await printData(doctorData(subjects), output);
  else print(summaryOf(subjects));
  if (path) await writeReport(path, subjects, options.version);
  if (subjects.some(({ checks }) => checks.some(hasFailed))) process.exitCode ||= 1;
}

function setNamed(
  name: string,
  { namespace = DEFAULT_NAMESPACE }: DoctorOptions,
  found: Examined[],
): Examined {
  const set = found.find(
    ({ subject }) =>
      subject?.kind === 'MachineSet' && subject.namespace === namespace && subject.name === name,
  );
  if (!set) throw new UserError(`there is no MachineSet "${name}" in the namespace ${namespace}`);
  return set;
}

/** A VM that the credentials cannot end must not be launched. Room is judged for the whole set, so one may still fit. */
function obstaclesTo(set: Examined, found: Examined[]): string[] {
  const account = found.find(
    (each) => each.subject?.kind === 'Account' && jsonEqual(each.account, set.account),
  );
  const failed = [...(account?.checks ?? []), ...set.checks].filter(hasFailed).map(({ aspect }) => aspect);
  return [...new Set(failed)].filter((aspect) => aspect !== 'quota' && aspect !== 'addresses');
}

async function runTrial(
  doctor: Doctor,
  set: Examined,
  found: Examined[],
  timeoutMs: number,
  take: (examined: Examined) => void,
): Promise<void> {
  let subject = { kind: 'Trial', namespace: '', name: '', uid: '' };
  // A report must not read as if the trial had passed.
  const giveUp = (why: string) => {
    take({ subject, account: set.account, checks: [checkOf('trial', notChecked(why))] });
    fail(why);
  };
  const obstacles = obstaclesTo(set, found);
  if (obstacles.length > 0)
    return giveUp(`nothing was launched, since these checks failed: ${obstacles.join(', ')}`);

  const interrupted = new AbortController();
  const interrupt = () => interrupted.abort();
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    const call = { deadlineMs: 2 * timeoutMs + CHECKS_MS, signal: interrupted.signal };
    for await (const { examined } of doctor.trial({ machineSet: set.subject, timeoutMs }, call)) {
      if (!examined) continue;
      subject = examined.subject ?? subject;
      take(examined);
    }
  } catch (error) {
    const { name } = subject;
    giveUp(interrupted.signal.aborted ? 'the trial was interrupted' : describeFailure(error));
    if (name)
      note(
        `Drover removes the Machine ${name} by itself; "drover get machine ${name}" shows whether it has gone.`,
      );
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}
