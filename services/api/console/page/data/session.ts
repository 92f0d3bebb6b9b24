import { stored } from './stored.js';

/** Not a cookie, which the browser would also send to every other port of this host. */
export const token = stored('drover-token');

/** Takes a whole link too. The API's own tokens have another form, so none is ever stored here. */
export const tokenIn = (text: string) => /(?:^|#token=)(\d+\.[0-9a-f]{64})$/.exec(text.trim())?.[1];

export function watchSession(): void {
  const takeFromLink = () => {
    if (!location.hash.startsWith('#token=')) return;
    const given = tokenIn(location.hash);
    history.replaceState(null, '', location.pathname + location.search);
    if (given) token.set(given);
  };
  takeFromLink();
  addEventListener('hashchange', takeFromLink);
}
