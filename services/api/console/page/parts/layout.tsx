import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useEffect, useId } from 'react';
import { clock } from './format.js';

export function Heading({
  title,
  above,
  children,
}: {
  title: string;
  above?: ReactNode;
  children?: ReactNode;
}) {
  useEffect(() => {
    document.title = `${title} · Drover`;
  }, [title]);
  return (
    <div className="heading">
      {above && <p className="muted small above">{above}</p>}
      <h1>{title}</h1>
      {children}
    </div>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Stat({ label, value, children }: { label: string; value: ReactNode; children?: ReactNode }) {
  return (
    <div className="card stat">
      <dt>{label}</dt>
      <dd className="figure">{value}</dd>
      <dd className="muted small">{children}</dd>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p className="muted">{children}</p>}
    </div>
  );
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  /** Completes "Cannot read …". */
  what: string;
  children(data: T): ReactNode;
}

/** Keeps the last answer in view while no new one comes, and says so. The page's banner tells of a whole outage. */
export function Loaded<T>({ query: { data, error, dataUpdatedAt }, what, children }: LoadedProps<T>) {
  if (error?.code === 400 || error?.code === 404)
    return <Empty title={`Cannot show ${what}`}>{error.message}</Empty>;
  return (
    <>
      {error && (!data || error.code !== 0) && (
        <p className="notice warning" role="status">
          Cannot read {what}: {error.message}. {data && `This is from ${clock(dataUpdatedAt)}. `}Trying again.
        </p>
      )}
      {data ? children(data) : !error && <p className="loading muted">Reading {what}…</p>}
    </>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: Record<T & string, string>;
  value: T;
  onChange(value: T): void;
}

export function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <fieldset className="choice" aria-label={label}>
      {(Object.keys(options) as T[]).map((key) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {options[key]}
        </button>
      ))}
    </fieldset>
  );
}

/** A URL may hold anything. */
export const chosen = <T extends string>(
  options: Record<T, unknown>,
  text: string | null,
  usual: NoInfer<T>,
): T => (text !== null && Object.hasOwn(options, text) ? (text as T) : usual);
