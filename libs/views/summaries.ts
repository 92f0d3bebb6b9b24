export interface Summary {
  /** Such as InstanceLaunched. */
  type: string;
  /** One plain line, for people. */
  summary: string;
}

interface AnyEvent {
  $case: string;
  value: unknown;
}

/** One line for each event of a family. */
export type Summaries<Event extends AnyEvent> = {
  [Type in Event['$case']]: (body: Extract<Event, { $case: Type }>['value']) => string;
};

export const typeName = ($case: string) => $case.charAt(0).toUpperCase() + $case.slice(1);

export function summarizeWith<Event extends AnyEvent>(
  summaries: Summaries<Event>,
  event: Event | undefined,
): Summary {
  if (!event) return { type: 'Unknown', summary: '' };
  const describe = summaries[event.$case as Event['$case']] as (body: unknown) => string;
  return { type: typeName(event.$case), summary: describe(event.value) };
}
