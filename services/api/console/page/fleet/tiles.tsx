import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { type KeyboardEvent, useMemo, useRef } from 'react';
import type { SetRow } from '../../contract.js';
import { count, money, number } from '../parts/format.js';
import { usePlace } from '../parts/hooks.js';
import { ObjectLink } from '../parts/text.js';
import type { Colouring } from './colouring.js';
import { keyOf, type Marks, type ShownSet, totalsOf } from './select.js';
import { Tile } from './tile.js';

/** With more Machines than this in view, tiles lose their words. */
const MOST_LARGE = 120;
/** In pixels, with the gap. */
const LARGE = { width: 140, height: 76 };
const SMALL = { width: 27, height: 27 };
const SIDE = 290;
const PADDING = 16;
const NARROW = 720;
const ROWS_IN_BLOCK = 6;

interface Props {
  shown: ShownSet[];
  colouring: Colouring;
  marks: Marks;
  currency: string;
  /** On a set's own page, which names it already. */
  bare?: boolean;
}

/** A set's tiles come in blocks of a few rows, and only the blocks near the window are in the page. */
export function Tiles({ shown, colouring, marks, currency, bare }: Props) {
  const box = useRef<HTMLElement>(null);
  const { width, top } = usePlace(box);
  const side = bare || width < NARROW ? 0 : SIDE;
  const small = shown.reduce((sum, { machines }) => sum + machines.length, 0) > MOST_LARGE;
  const tile = small ? SMALL : LARGE;
  const columns = Math.max(1, Math.floor((width - side - 2 * PADDING) / tile.width));
  const namespaced = new Set(shown.map(({ set }) => set.namespace)).size > 1;

  const blocks = useMemo(() => {
    const size = columns * ROWS_IN_BLOCK;
    return (width > 0 ? shown : []).flatMap(({ set, machines }) =>
      Array.from({ length: Math.max(1, Math.ceil(machines.length / size)) }, (_, index) => ({
        key: `${keyOf(set, set)}/${index}`,
        set,
        opens: index === 0,
        closes: (index + 1) * size >= machines.length,
        machines: machines.slice(index * size, (index + 1) * size),
      })),
    );
  }, [shown, columns, width]);
  const virtualizer = useWindowVirtualizer({
    count: blocks.length,
    estimateSize: (index) =>
      Math.max(100, Math.ceil((blocks[index]?.machines.length ?? 0) / columns) * tile.height),
    getItemKey: useMemo(() => (index: number) => blocks[index]?.key ?? index, [blocks]),
    overscan: small ? 2 : 10,
    scrollMargin: top,
  });

  return (
    <section
      ref={box}
      aria-label="Tiles"
      className={`blocks${small ? ' small-tiles' : ''}`}
      style={{ height: virtualizer.getTotalSize() }}
      onKeyDown={moveFocus}
    >
      {virtualizer.getVirtualItems().map(({ index, start }) => {
        const block = blocks[index];
        if (!block) return null;
        const { key, set, opens, closes, machines } = block;
        return (
          <div
            key={key}
            ref={virtualizer.measureElement}
            data-index={index}
            className={`block${opens ? ' opens' : ''}${closes ? ' closes' : ''}`}
            style={{ top: start - top, gridTemplateColumns: side ? `${side}px 1fr` : '1fr' }}
          >
            <div>
              {opens && !bare && <SetSummary set={set} currency={currency} namespaced={namespaced} />}
            </div>
            <div className="tiles" style={{ gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))` }}>
              {machines.map((machine, place) => {
                const id = keyOf(set, machine);
                const use = marks.use[id];
                return (
                  <Tile
                    key={id}
                    {...{ set, machine, use, currency, small }}
                    tone={colouring.toneOf(machine, use)}
                    troubled={marks.troubled.has(id)}
                    first={place === 0}
                  />
                );
              })}
            </div>
          </div>
        );
      })}
    </section>
  );
}

function SetSummary({ set, currency, namespaced }: { set: SetRow; currency: string; namespaced: boolean }) {
  const { namespace, name, provider, instanceType, zone, desired, bounds, machines } = set;
  const { ready, hourly } = totalsOf(machines);
  const hasNodes = machines.some(({ node }) => node);
  const size =
    desired === undefined || (desired === 0 && machines.length === 0)
      ? count(machines.length, 'Machine')
      : `${number(hasNodes ? ready : machines.length)} of ${number(desired)}${hasNodes ? ' ready' : ''}`;
  const join = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' · ');
  return (
    <div className="set">
      <h3>{name ? <ObjectLink to={{ kind: 'MachineSet', namespace, name }} /> : 'In no set'}</h3>
      <p className="muted small">{join(namespaced && namespace, provider, zone, instanceType)}</p>
      <p className="small">
        {join(
          size,
          bounds && `scales ${bounds.min}–${bounds.max}`,
          !!hourly && `${money(hourly, currency)}/h`,
        )}
      </p>
    </div>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const { key, target, currentTarget, altKey, metaKey } = event;
  const [, way] = /^Arrow(Left|Right|Up|Down)$/.exec(key) ?? [];
  if (!way || altKey || metaKey) return;
  const tiles = [...currentTarget.querySelectorAll<HTMLElement>('.tile')];
  const index = tiles.indexOf(target as HTMLElement);
  const here = tiles[index]?.getBoundingClientRect();
  if (!here) return;
  event.preventDefault();
  const ahead = way === 'Left' || way === 'Up' ? tiles.slice(0, index).reverse() : tiles.slice(index + 1);
  if (way === 'Left' || way === 'Right') {
    ahead[0]?.focus();
    return;
  }
  const others = ahead
    .map((tile) => ({ tile, place: tile.getBoundingClientRect() }))
    .filter(({ place }) => place.top !== here.top);
  const row = others.filter(({ place }) => place.top === others[0]?.place.top);
  row
    .sort((a, b) => Math.abs(a.place.left - here.left) - Math.abs(b.place.left - here.left))[0]
    ?.tile.focus();
}
