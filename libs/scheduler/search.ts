import type { Repeller } from './census.js';
import { type Demand, whyRepelled } from './demand.js';
import type { Host } from './host.js';
import type { Slot } from './slot.js';

/** The hosts in the order of their arrival, with a gap for each that was removed. */
export interface Row {
  slots: (Slot | undefined)[];
  /** One entry for each time that something was taken away: the first position that may have gained room. */
  releases: number[];
}

interface Bookmark {
  /** No host before this one suits the demand. */
  suitable: number;
  /** No host before this one both suits it and has the right pods around. */
  possible: number;
  seenReleases: number;
  figures: number[];
}

/** First fit, which for each demand takes up where it left off. */
export class Search {
  private readonly bookmarks = new Map<Demand, Bookmark>();

  constructor(
    private readonly row: Row,
    private readonly start: number,
  ) {}

  find(demand: Demand, repellers: readonly Repeller[], accept?: (host: Host) => boolean): Slot | undefined {
    if (demand.isHopeless()) return undefined;
    const { slots } = this.row;
    const bookmark = this.bookmarkOf(demand);
    for (let position = bookmark.possible; position < slots.length; position++) {
      const slot = slots[position];
      if (!slot || !demand.suits(slot)) {
        if (bookmark.suitable === position) bookmark.suitable++;
      } else if (!demand.whyNotAmongPods(slot.host)) {
        // These two differ between the pods of a demand, so they move no bookmark.
        if (!whyRepelled(repellers, slot.host) && (!accept || accept(slot.host))) return slot;
        continue;
      }
      if (bookmark.possible === position) bookmark.possible++;
    }
    return undefined;
  }

  private bookmarkOf(demand: Demand): Bookmark {
    const { releases } = this.row;
    let bookmark = this.bookmarks.get(demand);
    if (!bookmark) {
      bookmark = { suitable: this.start, possible: this.start, seenReleases: releases.length, figures: [] };
      this.bookmarks.set(demand, bookmark);
    }
    const stale = demand.hasShifted(bookmark.figures) || bookmark.seenReleases < releases.length;
    while (bookmark.seenReleases < releases.length) {
      const position = releases[bookmark.seenReleases++] ?? 0;
      bookmark.suitable = Math.max(this.start, Math.min(bookmark.suitable, position));
    }
    if (stale) bookmark.possible = bookmark.suitable;
    return bookmark;
  }
}
