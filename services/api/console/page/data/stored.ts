import { useSyncExternalStore } from 'react';

/** A text that all of this origin's tabs share. Where the browser refuses storage, it lasts as long as the page. */
export function stored(key: string) {
  const listeners = new Set<() => void>();
  let value = '';
  const change = (next: string) => {
    value = next;
    for (const listener of listeners) listener();
  };
  const subscribe = (listener: () => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  const get = () => value;
  try {
    value = localStorage.getItem(key) ?? '';
  } catch {}
  addEventListener('storage', (event) => {
    if (event.key === key || event.key === null) change(event.newValue ?? '');
  });
  return {
    get,
    subscribe,
    useValue: () => useSyncExternalStore(subscribe, get),
    set(next: string) {
      try {
        if (next) localStorage.setItem(key, next);
        else localStorage.removeItem(key);
      } catch {}
      change(next);
    },
  };
}
