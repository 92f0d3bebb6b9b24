import type { ObjectCreated } from '../../gen/drover/v1/log.js';
import { StoredHeadroom } from '../../gen/headroom/stored.js';
import type { HeadroomSpec } from '../../resources/headroom.js';
import type { Occasion } from '../common/events.js';
import { resourceKind } from '../common/kind.js';
import { createResource } from '../common/resource.js';
import { evolveHeadroom, type Headroom } from './state.js';

export const headroomKind = resourceKind({
  type: 'headroom',
  create: (created: ObjectCreated, occasion: Occasion): Headroom => ({
    ...createResource<HeadroomSpec>(created, occasion),
    transitionAt: occasion.time,
  }),
  evolve: evolveHeadroom,
  stored: StoredHeadroom,
  references: {},
  times: { transitionAt: 'date' },
});
