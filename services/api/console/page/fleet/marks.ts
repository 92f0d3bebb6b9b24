import { useMemo } from 'react';
import { useStatus, useUsage } from '../data/queries.js';
import { keyOf, type Marks, NO_MARKS } from './select.js';

export function useMarks(): Marks {
  const troubles = useStatus().data?.troubles;
  const use = useUsage().data ?? NO_MARKS.use;
  return useMemo(() => {
    const machines = (troubles ?? [])
      .flatMap(({ objects }) => objects)
      .filter(({ kind }) => kind === 'Machine');
    return { troubled: new Set(machines.map((ref) => keyOf(ref, ref))), use };
  }, [troubles, use]);
}
