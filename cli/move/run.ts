// The two commands: choose the sets, show the plan, ask, and move one set after another.
import { type KubeApi, openKubeApi } from '../../libs/kube/api.js';
import { servesOwnMachines } from '../../libs/kube/machine-api.js';
import { moveOf } from '../../libs/resources/set-options.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { describeFailure } from '../client/controller.js';
import { isNamed, parseTargets } from '../client/targets.js';
import { confirm } from '../commands/confirm.js';
import type { ChangeOptions, GlobalOptions } from '../options.js';
import { qualifiedName } from '../output/objects.js';
import { formatYaml } from '../output/yaml.js';
import { fail, note, print, warn } from '../terminal.js';
import { adopt, copy } from './adopt.js';
import { handBack, handOver } from './hand-back.js';
import { annotationsOf, type Item, isDeleting, nameOf } from './objects.js';
import { isControlPlaneSet, type Plan, planAdoption, planHandBack } from './plan.js';
import { type Findings, preflightAdoption, preflightHandBack } from './preflight.js';
import { clusterSide, withDroverSide } from './side.js';
import { survey } from './survey.js';

const REQUEST_MS = 60_000;

interface MoveOptions extends GlobalOptions, ChangeOptions {
  kubeconfig?: string;
  all?: boolean;
  copy?: boolean;
}

interface Direction {
  plans: Plan[];
  preflight(name: string): Promise<Findings | undefined>;
  move(name: string): Promise<void>;
  /** Such as "adopted". */
  done: string;
  say(line: string): void;
}

/** Undefined with --all. */
function namesIn(args: string[], options: MoveOptions): string[] | undefined {
  const targets = parseTargets(args, options);
  if (targets.some(({ kind }) => kind !== 'MachineSet'))
    throw new UserError('only a MachineSet can be moved, with its Machines');
  if (options.all) return undefined;
  if (!targets.every(isNamed)) throw new UserError('name a MachineSet, or give --all');
  return [...new Set(targets.map(({ name }) => name))];
}

async function openCluster(kubeconfig: string): Promise<KubeApi> {
  const api = await openKubeApi(kubeconfig, REQUEST_MS);
  const serves = await servesOwnMachines(api).catch((error: unknown) => {
    throw new UserError(`cannot read the cluster of ${kubeconfig}: ${messageOf(error)}`);
  });
  if (!serves) throw new UserError(`the cluster of ${kubeconfig} has no Machine API of its own`);
  return api;
}

export async function runAdopt(args: string[], options: MoveOptions & { kubeconfig: string }): Promise<void> {
  const given = namesIn(args, options);
  const namespace = options.namespace || DEFAULT_NAMESPACE;
  const cluster = clusterSide(await openCluster(options.kubeconfig), namespace);
  const copies = options.copy ?? false;
  await withDroverSide(options, namespace, async (drover) => {
    const parties = { cluster, drover, timeoutMs: options.timeout, say: print, warn };
    const [theirs, own] = await Promise.all([survey(cluster), survey(drover)]);
    const begun = own.sets.filter((set) => !copies && moveOf(annotationsOf(set)) === 'in');
    const workers = theirs.sets.filter((set) => !isControlPlaneSet(set) && !isDeleting(set));
    const moving = given ?? [...new Set([...begun, ...workers].map(nameOf))];
    await carryOut(options, {
      plans: moving.map((name) => planAdoption(name, theirs, own, { copy: copies, moving })),
      preflight: (name) => preflightAdoption(name, theirs, own, copies, parties),
      move: (name) => (copies ? copy : adopt)(name, parties),
      done: copies ? 'copied' : 'adopted',
      say: print,
    });
  });
}

export async function runHandBack(args: string[], options: MoveOptions): Promise<void> {
  const given = namesIn(args, options);
  const namespace = options.namespace || DEFAULT_NAMESPACE;
  const cluster = options.kubeconfig
    ? clusterSide(await openCluster(options.kubeconfig), namespace)
    : undefined;
  // Without a cluster, the standard output is for the manifests alone.
  const say = cluster ? print : note;
  await withDroverSide(options, namespace, async (drover) => {
    const alone = { drover, timeoutMs: options.timeout, say, warn };
    const [theirs, own] = await Promise.all([cluster && survey(cluster), survey(drover)]);
    const moving = given ?? own.sets.map(nameOf);
    await carryOut(options, {
      plans: moving.map((name) => planHandBack(name, theirs, own, moving)),
      preflight: async (name) =>
        cluster && theirs && preflightHandBack(name, theirs, own, { ...alone, cluster }),
      move: (name) =>
        cluster ? handBack(name, { ...alone, cluster }) : handOver(name, alone, printManifests),
      done: 'handed back',
      say,
    });
  });
}

/** Resolves only once they are written. */
function printManifests(manifests: Item[]): Promise<void> {
  const text = manifests.map((each) => `---\n${formatYaml(JSON.parse(JSON.stringify(each)))}`).join('');
  return new Promise((resolve, reject) =>
    process.stdout.write(text, (error) =>
      error ? reject(new UserError(`cannot write the manifests: ${error.message}`)) : resolve(),
    ),
  );
}

async function carryOut(
  options: MoveOptions,
  { plans, preflight, move, done, say }: Direction,
): Promise<void> {
  if (plans.length === 0)
    return note(`There is no MachineSet to move in the namespace ${options.namespace || DEFAULT_NAMESPACE}.`);
  let refused = false;
  const warned = new Set<string>();
  for (const { name, steps, ...own } of plans) {
    if (steps.length > 0) say(`MachineSet ${name}:`);
    else if (own.refusals.length === 0) say(`${qualifiedName('MachineSet', name)} is ${done} already`);
    for (const [index, step] of steps.entries()) say(`  ${index + 1}. ${step}.`);
    const found = steps.length > 0 ? await preflight(name) : undefined;
    for (const line of own.warnings) warn(`MachineSet ${name}: ${line}`);
    for (const line of found?.warnings.filter((each) => !warned.has(each)) ?? []) {
      warn(line);
      warned.add(line);
    }
    for (const line of [...own.refusals, ...(found?.refusals ?? [])]) {
      fail(`MachineSet ${name}: ${line}`);
      refused = true;
    }
  }
  if (refused) return note('Nothing was changed.');
  const due = plans.filter(({ steps }) => steps.length > 0);
  if (due.length === 0) return;
  say('No pod is evicted, and no VM is launched or ended.');
  if (options.dryRun !== 'none') return say('This was a dry run, so nothing was changed.');
  if (!options.yes) await confirm('Go on?', process.stdin, '; a script can give --yes');

  for (const { name } of due) {
    await move(name).catch((error: unknown) => {
      throw new UserError(
        `${describeFailure(error)}\nMachineSet ${name} is in mid-move. Run the same command again to finish.`,
      );
    });
    say(`${qualifiedName('MachineSet', name)} ${done}`);
  }
}
