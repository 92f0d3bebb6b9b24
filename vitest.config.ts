import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Each runs on its own, as `npm run test:MODE`: they need the npm registry, Docker, minutes, or an idle machine. */
const SUITES: Record<string, string> = {
  package: 'test/integration/package.test.ts',
  compose: 'test/compose/*.test.ts',
  soak: 'test/soak/*.test.ts',
  bench: 'test/bench/*.bench.ts',
  record: 'test/stored-data/*.record.ts',
  simulate: 'test/simulation/*.simulate.ts',
};

/** Short files that run for long. Started last, they would leave the other workers idle. */
const LONG_WAITS = /\/(scale|azure-scale|p2-delays|p3-crashes)\.test\.ts$/;

class LongWaitsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (LONG_WAITS.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: [SUITES[mode] ?? '{cli,libs,services,scripts,test}/**/*.test.ts'],
    exclude: mode in SUITES ? [] : Object.values(SUITES),
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    server: { deps: { external: [/\/dist\//] } },
    globalSetup: ['test/permissions/global-setup.ts'],
    setupFiles: ['test/support/setup.ts'],
    testTimeout: mode === 'bench' ? 900_000 : 90_000,
    hookTimeout: 90_000,
    sequence: { sequencer: LongWaitsFirst },
    // Most of the main suite's time is spent waiting. The others want the machine, or its build cache, alone.
    maxWorkers: mode in SUITES ? 1 : 4,
  },
}));
