import { createHash } from 'node:crypto';

/** Repeatable choices from a seed. */
export class Dice {
  private rolls = 0;
  private bytes = Buffer.alloc(0);

  constructor(private readonly seed: string) {}

  /** From 0 to `sides - 1`. */
  roll(sides: number): number {
    if (this.rolls % 16 === 0)
      this.bytes = createHash('sha256').update(`${this.seed}/${this.rolls}`).digest();
    return this.bytes.readUInt16BE((this.rolls++ % 16) * 2) % sides;
  }

  chance(percent: number): boolean {
    return this.roll(100) < percent;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.roll(choices.length)] as T;
  }

  maybe<T>(percent: number, value: T): T | undefined {
    return this.chance(percent) ? value : undefined;
  }

  /** From one to `most` results. */
  several<T>(most: number, make: (index: number) => T): T[] {
    return Array.from({ length: 1 + this.roll(most) }, (_, index) => make(index));
  }
}
