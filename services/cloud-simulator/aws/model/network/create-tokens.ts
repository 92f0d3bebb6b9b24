import type { Table } from '../../../core/store.js';
import type { World } from '../../../core/world.js';
import { AwsError } from '../errors.js';
import type { Resource, Shelf } from '../shelf.js';

/** The client tokens of network resources, which hold per region. */
export class CreateTokens {
  readonly #rows: Table<{ parameters: string; made: Resource }>;

  constructor(world: World) {
    this.#rows = world.store.table('aws/create-token');
  }

  /** A replay gives what the first call made, as it is now. */
  once<T extends Resource>(
    shelf: Shelf<T>,
    { region, clientToken, ...rest }: { region: string; clientToken?: string },
    create: () => T,
  ): T {
    if (!clientToken) return create();
    const [key, parameters] = [`${region}/${shelf.prefix}/${clientToken}`, JSON.stringify(rest)];
    const earlier = this.#rows.get(key);
    if (earlier?.parameters === parameters) return shelf.get(region, earlier.made.id) ?? (earlier.made as T);
    if (earlier) {
      const message = 'The client token is associated with a request that had different parameters.';
      throw new AwsError('IdempotentParameterMismatch', message);
    }
    const made = create();
    this.#rows.set(key, { parameters, made });
    return made;
  }
}
