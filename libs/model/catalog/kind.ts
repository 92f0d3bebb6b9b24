import { StoredCatalog } from '../../gen/catalog/stored.js';
import { internalKind } from '../common/kind.js';
import { emptyCatalog, evolveCatalog } from './state.js';

export const catalogKind = internalKind({
  type: 'catalog',
  begin: (event, occasion) => evolveCatalog(emptyCatalog(occasion.object), event, occasion),
  evolve: evolveCatalog,
  stored: StoredCatalog,
  references: {},
  times: { readAt: 'date' },
});
