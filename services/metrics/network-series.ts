import type { Fleet } from '../../libs/model/fleet.js';
import type { Family } from './family.js';

export function networkSeries(_fleet: Fleet): Family[] {
  return [];
}
