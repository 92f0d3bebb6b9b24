// One decision of the autoscaler: a pure function of a snapshot.
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { jsonEqual } from '../../libs/util/json.js';
import { assess, recordVerdicts } from './down/assess.js';
import { advanceRemovals, undoStrayCordons } from './down/removal.js';
import { startRemovals } from './down/start.js';
import { Draft, MAX_PER_DECISION } from './draft.js';
import { type Forecast, forecast, pendingPods } from './forecast.js';
import { type Options, optionsOf, withDefaults } from './options.js';
import { followOrders, recordFindings } from './records.js';
import type { Snapshot } from './snapshot.js';
import { type Survey, survey } from './survey/survey.js';
import { scaleUp } from './up/scale-up.js';
import { reportLinking, withdraw } from './withdraw.js';

/** Without a ClusterAutoscaler, all that is left to do is to undo what was begun. */
const TURNED_OFF = withDefaults({ scaleDown: { enabled: false } });

export interface Decision extends Pick<Draft, 'events' | 'effects' | 'skipped' | 'wakeAt' | 'scanAt'> {
  /** Undefined unless autoscaling is on and the cluster is in view. */
  survey?: Survey;
  /** False if an outstanding order put the rest off. */
  complete: boolean;
}

export function decide(snapshot: Snapshot): Decision {
  const { fleet, cluster } = snapshot;
  const draft = new Draft(snapshot);
  const options = optionsOf(fleet);
  const doubt = doubtOf(snapshot);
  const found = cluster && !doubt ? surveyOf(snapshot, cluster, options) : undefined;
  const complete = !followOrders(snapshot, draft);

  if (complete && found) step(found, options !== undefined, draft);
  if (options && doubt) draft.problems.push(doubt);
  // A view that is only being set up says nothing new.
  if (complete && (cluster || doubt || !options)) recordNotices(snapshot, draft);
  const { events, effects, skipped, wakeAt, scanAt } = draft;
  return { events, effects, skipped, wakeAt, scanAt, complete, survey: options && found };
}

function surveyOf(
  snapshot: Snapshot,
  cluster: NonNullable<Snapshot['cluster']>,
  options: Options | undefined,
): Survey {
  const found = survey(snapshot, cluster, options ?? TURNED_OFF);
  return options
    ? found
    : { ...found, groups: [], sets: found.sets.map((each) => ({ ...each, bounds: undefined })) };
}

/** Why the view of the cluster is no evidence (P6). */
function doubtOf({ fleet, cluster }: Snapshot): string | undefined {
  const { attached, outage, uid } = fleet.cluster();
  if (!attached) return 'no cluster is attached';
  if (outage) return "the cluster's API is out of reach";
  return cluster && cluster.uid !== uid
    ? "the autoscaler's kubeconfig is for another cluster than the controller's"
    : undefined;
}

function step(found: Survey, enabled: boolean, draft: Draft): void {
  const pending = enabled ? pendingPods(found, draft) : [];
  let made: Forecast | undefined;
  const forecastOnce = () => {
    made ??= forecast(found, pending);
    return made;
  };

  for (const each of found.sets) {
    recordFindings(each, draft);
    reportLinking(each, found, draft);
  }
  if (enabled) draft.problems.push(...problemsOf(found));
  if (!found.observeOnly) advanceRemovals(found, forecastOnce, draft);
  undoStrayCordons(found, draft);
  const scalesDown = found.healthy && found.options.scaleDown;
  if (!scalesDown) recordVerdicts([], found, draft);
  if (!found.healthy) return;

  for (const group of found.groups) withdraw(group, found, draft);
  scaleUp(found, pending.length > 0 ? forecastOnce() : undefined, draft);
  if (scalesDown && (found.scan || found.observeOnly))
    startRemovals(assess(found, forecastOnce(), draft), found, draft);
}

function problemsOf({ healthy, sets, options, cluster }: Survey): string[] {
  const table = cluster.priorityTable ?? { problem: 'it does not exist' };
  const lacksPriorities = options.expanders.some((name) => name === 'Priority') && table.problem;
  return [
    ...(healthy ? [] : ['more than 3 Nodes, and more than 45% of all, are not ready']),
    ...(lacksPriorities
      ? [`the ConfigMap cluster-autoscaler-priority-expander has no effect: ${table.problem}`]
      : []),
    ...sets.flatMap(({ set, faults }) =>
      faults.map(({ annotation, message }) => `MachineSet ${set.ref.name}: ${annotation} ${message}`),
    ),
  ];
}

function recordNotices({ fleet }: Snapshot, draft: Draft): void {
  const { problems, withheld } = autoscalerOf(fleet);
  const now = {
    problems: draft.problems.slice(0, MAX_PER_DECISION),
    withheld: draft.withheld.slice(0, MAX_PER_DECISION),
  };
  if (!jsonEqual(now, { problems, withheld })) draft.record('noticesChanged', now);
}
