import { Actuator } from './actuator.js';
import { runAutoscalers } from './autoscalers.js';
import { differences, served } from './checks/convergence.js';
import { Referee } from './checks/referee.js';
import { Clocks } from './clocks.js';
import { Cloud } from './cloud.js';
import { Controllers } from './controllers.js';
import { type Features, featuresOf } from './features.js';
import { Cluster } from './kubernetes/cluster.js';
import { Log } from './log.js';
import { causeMishaps } from './mishaps.js';
import { PROFILES, type Profile } from './profiles.js';
import { Supervisor } from './supervisor.js';
import { Terminal } from './terminal.js';
import { User } from './user.js';
import { type Rates, World } from './world.js';

const FAULTS_LAST_MS = 240_000;
const CONVERGE_WITHIN_MS = 30 * 60_000;
/** After this long without convergence, the user lifts the guards that may stand in its way. */
const PATIENCE_MS = 180_000;
/** Longer than a resync, and than the autoscaler takes to find a Node unneeded. */
const REST_MS = 75_000;
const CHECK_EVERY_MS = 10_000;
/** Far more than any run needs, so that a loop in which no time passes is reported. */
const MOST_STEPS = 200_000;
const WARM_UP_STEPS = 200;

interface Outcome {
  seed: number;
  provider: string;
  steps: number;
  trace: string[];
  counts: Record<string, number>;
  violation: string | undefined;
}

/** Takes the place of what the seed would choose. */
interface Focus {
  features?: Partial<Features>;
  rates?: Rates;
  mostSteps?: number;
}

export type System = ReturnType<typeof assemble>;

const warm = new Set<Profile>();

/** Even seeds run on AWS, and odd ones on Azure. */
export async function simulate(seed: number, focus: Focus = {}): Promise<Outcome> {
  const { features = featuresOf(seed), rates, mostSteps = MOST_STEPS } = focus;
  const profile = PROFILES[seed % PROFILES.length];
  if (!warm.has(profile)) {
    // An SDK's first call takes another path than later ones, so it is made in a run that is thrown away.
    const calm = Object.assign(new World(0, {}), { faulty: false });
    await run(calm, profile, WARM_UP_STEPS);
    warm.add(profile);
  }
  const world = new World(seed, features, rates);
  const steps = await run(world, profile, mostSteps);
  const { trace, counts, violation } = world;
  return { seed, provider: profile.name, steps, trace, counts, violation };
}

export function describeFailure({ seed, provider, violation }: Outcome): string {
  return `Seed ${seed} (${provider}): ${violation}\nReplay it: npm run simulate -- --from ${seed} --seeds 1 --trace`;
}

/** Gives the number of steps. */
async function run(world: World, profile: Profile, mostSteps: number) {
  let steps = 0;
  try {
    let finished = false;
    play(world, profile).then(
      () => {
        finished = true;
      },
      (error) => world.violate(error.stack),
    );
    while (!finished && !world.violation) {
      if (++steps > mostSteps) world.violate(`no end after ${mostSteps} steps`);
      await world.scheduler.step();
    }
  } catch (error) {
    world.violate(error.stack);
  }
  return steps;
}

function assemble(world: World, profile: Profile) {
  const cloud = new Cloud(world, profile);
  const cluster = world.features.cluster ? new Cluster(world, cloud) : undefined;
  const referee = new Referee(world, cloud, cluster);
  const clocks = new Clocks(world);
  const log = new Log(world, clocks);
  log.listeners.add((stored, decidedAt) => referee.committed(stored, decidedAt));
  const supervisor = new Supervisor(world);
  const parts = {
    world,
    clocks,
    cloud,
    cluster,
    referee,
    log,
    supervisor,
    actuator: new Actuator(world, cloud, supervisor),
  };
  const controllers = new Controllers(parts);
  return { ...parts, controllers, terminal: new Terminal(world, controllers) };
}

async function play(world: World, profile: Profile): Promise<void> {
  const { features } = world;
  world.note(`features: ${Object.keys(features).filter((name) => features[name])}`);
  const system = assemble(world, profile);
  const { cloud, cluster, referee, log, controllers } = system;
  if (features.autoscaler) runAutoscalers(system);
  const user = new User(system);

  /** `act` gives false while the user has more to do. */
  async function converge(restMs: number, act = async () => true): Promise<void> {
    const began = world.now;
    for (;;) {
      const acted = await act();
      await world.scheduler.sleep(CHECK_EVERY_MS);
      const left = differences(user, system);
      if (left.length > 0) await user.tend(world.now > began + PATIENCE_MS);
      if (!acted || world.now - world.activeAt < restMs) left.push('Drover does not come to rest');
      if (left.length === 0) break;
      if (world.now > began + CONVERGE_WITHIN_MS) return world.violate(`no convergence: ${left.join('; ')}`);
    }
    const current = controllers.fleets().filter(({ position }) => position === log.last);
    if (current.some((fleet) => served(fleet) !== served(referee.fleet)))
      world.violate('a controller serves other objects than the whole log gives');
    world.require(
      referee.restarter.agreesWith(referee.fleet),
      'P8: checkpoints give another fleet than the log',
    );
  }

  if (cluster) causeMishaps(world, cloud, cluster).catch((error) => world.violate(error.stack));
  // A command can take long under faults.
  world.scheduler.after(FAULTS_LAST_MS + 60_000, () => Object.assign(world, { faulty: false }));
  await user.editUntil(world.now + FAULTS_LAST_MS);
  // With no Machine left, an account is listed only for what a launch may have left there.
  if (world.random.chance(features.cluster ? 0.1 : 0.3)) await user.removeAll();
  world.faulty = false;
  world.note('faults stop');
  await converge(REST_MS);
  world.note('the user deletes everything');
  await converge(0, () => user.removeAll());
}
