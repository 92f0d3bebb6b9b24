import { useSyncExternalStore } from 'react';
import { stored } from '../data/stored.js';

/** Empty follows the system. */
const choice = stored('drover-theme');
const systemDark = matchMedia('(prefers-color-scheme: dark)');

const theme = () => choice.get() || (systemDark.matches ? 'dark' : 'light');

function subscribe(listener: () => void) {
  systemDark.addEventListener('change', listener);
  const unsubscribe = choice.subscribe(listener);
  return () => {
    systemDark.removeEventListener('change', listener);
    unsubscribe();
  };
}

export const useTheme = () => useSyncExternalStore(subscribe, theme);

export function watchTheme(): void {
  const apply = () => document.documentElement.setAttribute('data-theme', theme());
  apply();
  subscribe(apply);
}

export function ThemeButton() {
  const other = useTheme() === 'dark' ? 'light' : 'dark';
  const label = `Switch to the ${other} theme`;
  const toggle = () => choice.set(systemDark.matches === (other === 'dark') ? '' : other);
  return (
    <button type="button" className="quiet" aria-label={label} title={label} onClick={toggle}>
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" strokeWidth="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
