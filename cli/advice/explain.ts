import { AdviceDefinition, type ExplainResponse, type Point } from '../../libs/gen/drover/v1/advice.js';
import type { CloudError, ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import { describeError } from '../../libs/model/common/failures.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { lastWord } from '../../libs/util/enums.js';
import { UserError } from '../../libs/util/errors.js';
import { withService } from '../client/controller.js';
import { kindOf } from '../client/targets.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { type Line, toned } from '../style.js';
import { printStyled } from '../terminal.js';

export interface AdviceOptions extends GlobalOptions {
  output?: 'json' | 'yaml';
}

export async function runExplain(args: string[], options: AdviceOptions): Promise<void> {
  const object = targetOf(args, options.namespace);
  await withService(AdviceDefinition, options, async (advice) => {
    const explanation = await advice.explain({ object });
    if (options.output) await printData(dataOf(object, explanation), options.output);
    else printStyled(styled(explanationLines(explanation, Date.now()), explanation.healthy));
  });
}

function styled([summary = '', ...rest]: string[], healthy: boolean): Line[] {
  return [[toned(healthy ? 'good' : 'caution', summary)], ...rest.map((line) => [line])];
}

export function targetOf(args: string[], namespace: string | undefined): ObjectRef {
  const [kind = '', name, ...extra] = args.flatMap((arg) => arg.split('/'));
  if (!name || extra.length > 0) throw new UserError('give one KIND NAME, or KIND/NAME');
  if (/^(?:no|nodes?)$/i.test(kind)) return { kind: 'Node', namespace: '', name, uid: '' };
  if (/^(?:po|pods?)$/i.test(kind)) return { kind: 'Pod', namespace: namespace || 'default', name, uid: '' };
  const own = kindOf(kind, ['nodes', 'pods']);
  return { kind: own.kind, namespace: own.namespaced ? namespace || DEFAULT_NAMESPACE : '', name, uid: '' };
}

export function explanationLines({ summary, points, removal }: ExplainResponse, now: number): string[] {
  return [summary, ...points.flatMap((point) => pointLines(point, now)), ...removal];
}

function pointLines({ about, text, error, nextAttemptAt, advice }: Point, now: number): string[] {
  const seconds = Math.ceil((nextAttemptAt - now) / 1000);
  const when = `${new Date(nextAttemptAt).toISOString()} (${seconds > 0 ? `in ${seconds}s` : 'due now'})`;
  return [
    about ? `${about}: ${text}` : text,
    ...(error ? [`  Last error:   ${oneLine(error)}`] : []),
    ...(nextAttemptAt > 0 ? [`  Next attempt: ${when}`] : []),
    ...(advice ? [`  What to do:   ${advice}`] : []),
  ];
}

/** A cloud's message may run over several lines. */
export const oneLine = (error: CloudError) => describeError(error).replace(/\s*[\r\n]\s*/g, ' ');

export function errorData({ errorClass, action, code, message, requestId }: CloudError) {
  return { class: lastWord(errorClass), action, code, message, requestId };
}

function dataOf(
  { kind, namespace, name }: ObjectRef,
  { summary, healthy, points, removal }: ExplainResponse,
) {
  return {
    kind,
    namespace: namespace || undefined,
    name,
    summary,
    healthy,
    points: points.map(({ about, text, error, nextAttemptAt, advice }) => ({
      about: about || undefined,
      text,
      error: error && errorData(error),
      nextAttemptAt: nextAttemptAt > 0 ? new Date(nextAttemptAt).toISOString() : undefined,
      advice: advice || undefined,
    })),
    removal,
  };
}
