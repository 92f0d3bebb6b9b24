// The one-off steps of docker-compose.yml: what `drover up` does before and after it starts the services.
import { join } from 'node:path';
import { Command } from 'commander';
import { resolveDataDir } from '../../libs/service/data-dir.js';
import { messageOf } from '../../libs/util/errors.js';
import { PACKAGE_ROOT } from '../../libs/util/package-root.js';
import { LOOPBACK } from '../local/ports.js';
import { failWith, print, warn } from '../terminal.js';
import { prepareApiAccess } from '../up/api-access.js';
import { applyExamplesOnce } from '../up/examples.js';
import { handOverIfNew } from './backup-folder.js';
import { CLUSTER_DIR, initCluster, untilClusterReady } from './cluster.js';
import { initVolumes } from './init.js';

const EXAMPLES = join(PACKAGE_ROOT, 'deploy/examples');
const GRAFANA_DIR = '/run/grafana';
const BACKUP_DIR = '/var/lib/backups';

const dataDir = resolveDataDir(undefined);
const program = new Command();

program
  .command('init')
  .description('Generate the credentials that are missing')
  .option('--demo', "Add the demo's secrets, and its cluster's credentials")
  .option('--cluster-port <port>', "Where the demo's Kubernetes API is published", '7443')
  .option('--api-port <port>', "Where Drover's API is published", '7452')
  .option('--console-port <port>', 'Where the web console is published', '7453')
  .action(async (flags: { demo?: boolean; clusterPort: string; apiPort: string; consolePort: string }) => {
    initVolumes({ dataDir, grafanaDir: GRAFANA_DIR, demo: flags.demo === true });
    await prepareApiAccess(dataDir, `https://${LOOPBACK}:${flags.apiPort}`);
    if (flags.demo) await initCluster(CLUSTER_DIR, dataDir, flags.clusterPort);
    print('The credentials are in place.');
    print(
      `The console is at http://${LOOPBACK}:${flags.consolePort}; "drover console" prints a link that signs in.`,
    );
  });

program
  .command('backup-folder')
  .description('Give a new folder of backups to the user that the containers run as')
  .argument('<uid>', "that user's id", Number)
  .action((uid: number) => {
    try {
      print(
        handOverIfNew(BACKUP_DIR, uid) ? `The folder now belongs to uid ${uid}.` : 'The folder is not new.',
      );
    } catch (error) {
      // A network share may refuse this and still take the backups. If not, they report it.
      warn(`cannot give the folder to uid ${uid}: ${messageOf(error)}`);
    }
  });

program
  .command('cluster-ready')
  .description("Wait for the demo's Kubernetes API")
  .action(async () => {
    await untilClusterReady(CLUSTER_DIR);
    print('The Kubernetes API is ready.');
  });

program
  .command('examples')
  .description('Apply the example fleet, unless an earlier start did')
  .argument('<controller>', "the controller's address, as HOST:PORT")
  .action(async (controller: string) => {
    const applied = await applyExamplesOnce(EXAMPLES, dataDir, controller);
    print(applied ? 'Applied the example fleet.' : 'An earlier start applied the example fleet.');
  });

await program.parseAsync().catch(failWith);
