import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { TUNED_VARIABLE, WORKER_FLAGS } from './test/support/tuning.js';

/** Each runs on its own, as `npm run test:MODE`: they need the npm registry, Docker, minutes, or an idle machine. */
const SUITES: Record<string, string> = {
  package: 'test/integration/package.test.ts',
  compose: 'test/compose/*.test.ts',
  soak: 'test/soak/*.test.ts',
  bench: 'test/bench/*.bench.ts',
  record: 'test/stored-data/*.record.ts',
};

/** Short files that run for long. Started last, they would leave the other workers idle. */
const LONG_WAITS = [
  /\/integration\/(autoscaler|p2-delays|live-nodes|spot-notices|moto|prices|p8-damage)\.test\.ts$/,
  /\/soak\/(guides|up|restore|full-disk|large-template|chaos|p3-crashes|damaged-up|damaged-store)\.test\.ts$/,
  /\/soak\/(scale|azure-scale|demo-workload|capacity|bounded-log|scheduled-backups|steering)\.test\.ts$/,
  /\/soak\/(consolidation|whole-runs|up-cluster|network|metrics)\.test\.ts$/,
];

/** Much of the tests' time is spent waiting. The benchmarks want the machine alone. */
const WORKERS: Record<string, number> = { test: 4, soak: 4, compose: 2 };

class LongWaitsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) =>
      LONG_WAITS.some((files) => files.test(moduleId)) ? 0 : 1;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** These mock modules or set the environment. All other files share the modules that a worker has loaded. */
const ISOLATED = ['test/simulation/*.test.ts', 'test/integration/aws-actuator-credentials.test.ts'];

export default defineConfig(({ mode }) => {
  const tuned = mode === 'test' || mode === 'soak';
  const common = {
    env: { AWS_EC2_METADATA_DISABLED: 'true', [TUNED_VARIABLE]: tuned ? '1' : '' },
    execArgv: tuned ? WORKER_FLAGS : [],
    server: { deps: { external: [/\/dist\//] } },
    setupFiles: ['test/support/setup.ts'],
    testTimeout: mode === 'bench' ? 900_000 : 180_000,
    hookTimeout: 180_000,
    isolate: mode === 'bench',
  };
  const projects = [
    { test: { ...common, name: 'isolated', include: ISOLATED, isolate: true } },
    {
      test: {
        ...common,
        name: 'shared',
        include: ['{cli,libs,scripts,services,test}/**/*.test.ts'],
        exclude: [...ISOLATED, ...Object.values(SUITES)],
      },
    },
  ];
  return {
    test: {
      ...(mode in SUITES ? { ...common, include: [SUITES[mode]] } : { projects }),
      globalSetup: ['test/permissions/global-setup.ts'],
      sequence: { sequencer: LongWaitsFirst },
      maxWorkers: WORKERS[mode] ?? 1,
    },
  };
});
