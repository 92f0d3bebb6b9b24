// A view's whole state is in its URL, so that it can be sent to a colleague.
import { useCallback, useMemo } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';
import type { Ref } from '../../contract.js';

/** Stands for the namespace of an object that has none. */
export const NO_NAMESPACE = '-';

export const pathOf = ({ kind, namespace, name }: Ref) =>
  `/objects/${[kind, namespace || NO_NAMESPACE, name].map(encodeURIComponent).join('/')}`;

export const pastPath = (time: number) => `/past?at=${new Date(time).toISOString()}`;

export type SetParams = (changes: Record<string, string>) => void;

/** An empty value takes a parameter away. */
export function useParams(): [URLSearchParams, SetParams] {
  const search = useSearch();
  const set = useCallback<SetParams>((changes) => {
    const params = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) params.set(name, value);
      else params.delete(name);
    }
    const query = String(params).replaceAll('%3A', ':');
    navigate(location.pathname + (query && `?${query}`), { replace: true });
  }, []);
  return [useMemo(() => new URLSearchParams(search), [search]), set];
}
