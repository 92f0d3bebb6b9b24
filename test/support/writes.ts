import type { Stack } from './stack.js';

/** By the simulator's names, and apart from the actuators' own idea of a read. */
const WRITE =
  /^(?:Run|Create|Terminate|Delete|Register|Deregister|Modify|Stop|Start)|\.(?:CreateOrUpdate|Update|Delete)/;

/** The actions of the requests that would change a cloud, as no dry run does, since the simulator's log was last cleared. */
export async function cloudWrites({ cloud }: Pick<Stack, 'cloud'>): Promise<string[]> {
  return (await cloud.requests())
    .filter(({ params, errorCode }) => !(params.DryRun && errorCode))
    .map(({ action }) => action)
    .filter((action) => WRITE.test(action));
}
