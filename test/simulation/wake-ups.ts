import { keyOf } from '../../libs/eventlog/subjects.js';
import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import type { World } from './world.js';

/** The WAKE stream: one pending message for each object, which goes to any one controller. */
export function wakeUpStream(world: World, deliver: (object: ObjectRef) => void) {
  const { scheduler, random } = world;
  const pending = new Map<string, () => void>();
  return (object: ObjectRef, inMs: number) => {
    const key = keyOf(object);
    const wake = () => deliver(object);
    const due = () => {
      if (world.strikes('lost wake-up', key)) return;
      if (world.strikes('repeated wake-up', key)) world.straggle(wake);
      if (world.strikes('late wake-up', key)) world.straggle(wake);
      else wake();
    };
    const wait = Math.max(0, Math.ceil(inMs));
    pending.get(key)?.();
    pending.set(key, scheduler.after(wait + world.latency(), due));
    if (world.strikes('early wake-up', key)) scheduler.after(random.between(0, wait), wake);
  };
}
