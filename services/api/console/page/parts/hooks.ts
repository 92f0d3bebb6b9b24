import { type RefObject, useEffect, useLayoutEffect, useState } from 'react';

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** The element's width, and its distance from the top of the page. */
export function usePlace(ref: RefObject<HTMLElement | null>) {
  const [place, setPlace] = useState({ width: 0, top: 0 });
  useLayoutEffect(() => {
    const measure = () => {
      if (!ref.current) return;
      const width = ref.current.clientWidth;
      const top = Math.round(ref.current.getBoundingClientRect().top + scrollY);
      setPlace((earlier) => (earlier.width === width && earlier.top === top ? earlier : { width, top }));
    };
    measure();
    // Whatever grows above the element changes the body's height.
    const observer = new ResizeObserver(measure);
    observer.observe(document.body);
    return () => observer.disconnect();
  }, [ref]);
  return place;
}
