import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ApplyOutcome, ControllerDefinition } from '../../libs/gen/drover/v1/controller.js';
import { openKubeApi, tolerate } from '../../libs/kube/api.js';
import { readCredential, writePrivateFile } from '../../libs/service/data-dir.js';
import { connectGrpc } from '../../libs/service/grpc-client.js';
import { UserError } from '../../libs/util/errors.js';

/** Applies each file in `folder`, once per data folder, so that what the user scales or deletes stays so. */
export async function applyExamplesOnce(
  folder: string,
  dataDir: string,
  controller: string,
): Promise<boolean> {
  const marker = join(dataDir, 'examples-applied');
  if (existsSync(marker)) return false;

  const { client, close } = connectGrpc(ControllerDefinition, {
    address: controller,
    token: readCredential(dataDir, 'grpc-token'),
    actor: 'demo',
    deadlineMs: 30_000,
    connectMs: 30_000,
  });
  try {
    for (const file of readdirSync(folder).filter((name) => name.endsWith('.yaml'))) {
      const objectJson = JSON.stringify(parse(readFileSync(join(folder, file), 'utf8')));
      const { outcome, errors } = await client.apply({ objectJson, strict: true });
      if (outcome === ApplyOutcome.REFUSED) {
        const reasons = errors.map(({ path, message }) => `${path.join('.')}: ${message}`);
        throw new UserError(`the example ${file} was refused: ${reasons.join('; ')}`);
      }
    }
  } finally {
    close();
  }
  writePrivateFile(marker, '');
  return true;
}

/** Gives the demo's cluster some pods, so that there is a saving to see. */
export async function deployExample(file: string, kubeconfig: string): Promise<void> {
  const api = await openKubeApi(kubeconfig, 30_000);
  const body = parse(readFileSync(file, 'utf8'));
  await api.request('POST', '/apis/apps/v1/namespaces/default/deployments', { body }).catch(tolerate(409));
}
