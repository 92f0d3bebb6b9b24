import { join } from 'node:path';
import { replayUntil } from '../../../libs/checkpoints/read.js';
import type { Bus } from '../../../libs/eventlog/bus.js';
import { AdviceDefinition } from '../../../libs/gen/drover/v1/advice.js';
import { ControllerDefinition } from '../../../libs/gen/drover/v1/controller.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { Past } from '../../../libs/runtime/past.js';
import type { apiSettings } from '../../../libs/service/catalog.js';
import { isConsoleToken } from '../../../libs/service/console-token.js';
import { readCredential } from '../../../libs/service/data-dir.js';
import { connectGrpc, peerAccess } from '../../../libs/service/grpc-client.js';
import type { Service } from '../../../libs/service/run-service.js';
import { formatHostPort, type SettingValues } from '../../../libs/service/settings.js';
import { messageOf } from '../../../libs/util/errors.js';
import { PACKAGE_ROOT } from '../../../libs/util/package-root.js';
import type { Trust } from '../access/trust.js';
import { readFiles } from './files.js';
import { consoleServer } from './server.js';
import { consoleSources } from './sources.js';
import type { Trend } from './trend.js';

interface Parts {
  bus: Bus;
  fleet: Fleet;
  trend: Trend;
  trust: Trust;
  catchUp(): Promise<void>;
  isApiToken(header: string | undefined): boolean;
}

export async function serveConsole(service: Service<SettingValues<typeof apiSettings>>, parts: Parts) {
  const { settings, dataDir, log } = service;
  const { bus, fleet, trust, isApiToken } = parts;
  const peer = { ...peerAccess(service), address: settings.controller, deadlineMs: 60_000, connectMs: 1000 };
  const [advice, controller] = [connectGrpc(AdviceDefinition, peer), connectGrpc(ControllerDefinition, peer)];
  for (const { close } of [advice, controller]) service.onStop(close);
  const past = new Past(fleet, replayUntil(bus, fleet), Date.now);
  const key = readCredential(dataDir, 'api-viewer-token');

  const { consoleUrl, consoleTls, consoleListen } = settings;
  const app = consoleServer(
    {
      sources: consoleSources({ ...parts, past, advice: advice.client, controller: controller.client }),
      files: readFiles(join(PACKAGE_ROOT, 'dist/console')),
      admits: (header = '') =>
        isConsoleToken(/^bearer +(.+)$/i.exec(header)?.[1] ?? '', key, Date.now()) || isApiToken(header),
      consoleUrl,
      log,
    },
    consoleTls ? trust.pair : null,
  );
  if (consoleTls) trust.onRenewal((pair) => app.server.setSecureContext(pair));
  service.onStop(() => app.close());
  const url = consoleUrl || `http${consoleTls ? 's' : ''}://${formatHostPort(consoleListen)}`;
  // kubectl and the cluster's controllers need the API, whether or not anyone can look at it.
  await app.listen(consoleListen).then(
    () => log.info(`the console is at ${url}; "drover console" prints a link that signs in`),
    (error: unknown) => log.error(`cannot serve the console; see DROVER_CONSOLE_LISTEN: ${messageOf(error)}`),
  );
}
