import { keepPreviousData, QueryClient, useQuery } from '@tanstack/react-query';
import type {
  CostData,
  Explanation,
  FleetData,
  Ref,
  StatusData,
  Timeline,
  TrendData,
  UseData,
} from '../../contract.js';
import { token } from './session.js';

const LIVE_MS = 1500;
const SLOW_MS = 5000;
const PATIENCE_MS = 15_000;
/** For what is read from the log's history. */
const LONG_PATIENCE_MS = 120_000;

class Refusal extends Error {
  /** 0 if there was no answer. */
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

declare module '@tanstack/react-query' {
  interface Register {
    defaultError: Refusal;
  }
}

// Each query is asked again at its own interval. Loopback works while the browser calls itself offline.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: 'always', gcTime: 30_000, structuralSharing: false },
  },
});

token.subscribe(() => (token.get() ? void queryClient.resetQueries() : queryClient.clear()));

const etags = new WeakMap<object, string>();

async function read<T extends object>(path: string, earlier: T | undefined, signal: AbortSignal): Promise<T> {
  const etag = earlier && etags.get(earlier);
  const headers = { authorization: `Bearer ${token.get()}`, ...(etag && { 'if-none-match': etag }) };
  try {
    const response = await fetch(`/data/${path}`, { headers, signal });
    if (response.status === 304 && earlier) return earlier;
    const body = await response.json();
    if (!response.ok) throw new Refusal(response.status, String(body.message));
    etags.set(body, response.headers.get('etag') ?? '');
    return body;
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(0, 'the api service does not answer');
  }
}

function query<T extends object>(path: string, refetchInterval: number | false, patienceMs = PATIENCE_MS) {
  return {
    queryKey: [path],
    queryFn: ({ signal }: { signal: AbortSignal }) =>
      read(
        path,
        queryClient.getQueryData<T>([path]),
        AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]),
      ),
    refetchInterval,
  };
}

const about = ({ kind, namespace, name }: Ref) => new URLSearchParams({ kind, namespace, name });

export const useFleet = () => useQuery(query<FleetData>('fleet', LIVE_MS));
export const useStatus = () => useQuery(query<StatusData>('status', LIVE_MS));
export const useTrend = () => useQuery(query<TrendData>('trend', SLOW_MS));
export const useUsage = () => useQuery(query<UseData>('use', SLOW_MS));
export const useCost = () => useQuery(query<CostData>('cost', SLOW_MS, LONG_PATIENCE_MS));
export const useExplanation = (ref: Ref) => useQuery(query<Explanation>(`explain?${about(ref)}`, LIVE_MS));
export const useTimeline = (ref: Ref) =>
  useQuery(query<Timeline>(`timeline?${about(ref)}`, SLOW_MS / 2, LONG_PATIENCE_MS));

/** The past does not change, so it is asked for again only after a failure. */
export const useFleetAt = (at: number | undefined) =>
  useQuery({
    ...query<FleetData>(`fleet?at=${at}`, false, LONG_PATIENCE_MS),
    enabled: at !== undefined,
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: ({ state }) => (state.error ? SLOW_MS : false),
    placeholderData: keepPreviousData,
  });
