// Key pairs, instance profiles and KMS keys. Each exists unless the config says that it is missing.

import type { World } from '../../core/world.js';
import { AwsError } from './errors.js';

const isMissing = ({ config }: World, name: string) => config.missingNames.includes(name);

export function requireKeyPair(world: World, name: string): void {
  if (isMissing(world, name))
    throw new AwsError('InvalidKeyPair.NotFound', `The key pair '${name}' does not exist`);
}

export function requireInstanceProfile(world: World, name: string): void {
  if (isMissing(world, name))
    throw new AwsError('NoSuchEntity', `Instance Profile ${name} cannot be found.`, 404);
}

export function keyStateOf(world: World, id: string): 'Enabled' | 'Disabled' {
  if (isMissing(world, id)) throw new AwsError('NotFoundException', `Key '${id}' does not exist`);
  return world.config.disabledKeys.includes(id) ? 'Disabled' : 'Enabled';
}
