import { Commit } from '../../../../libs/gen/drover/v1/log.js';
import { describeError } from '../../../../libs/model/common/failures.js';
import { SetStory } from '../../machine-set/story.fixture.js';
import { explain } from './explain.js';

/** A story that keeps its commits with their causes, and can be asked to explain. */
export class ExplainStory extends SetStory {
  pods = [];

  commit(object, events) {
    const result = super.commit(object, events);
    if (!events?.length) return result;
    const { actor = 'machine-controller', ...cause } = this.origin ?? { reason: 'reconcile' };
    const commit = Commit.fromPartial({
      object,
      actor,
      cause,
      time: this.now,
      events: events.map((kind) => ({ kind })),
    });
    // The base class commits before this one's fields exist.
    this.log ??= [];
    this.log.push({ commit, sequence: this.fleet.position });
    return result;
  }

  explain({ kind, name, namespace = '' }) {
    const log = this.log;
    return explain(
      { kind, name, namespace, uid: '' },
      {
        world: () => this.world,
        async *readCommits(wanted) {
          yield* log.filter(
            ({ commit: { object } }) => object.kind === wanted.kind && object.name === wanted.name,
          );
        },
        readPod: async (_, podName) => this.pods.find(({ metadata }) => metadata.name === podName),
      },
    );
  }

  /** All the words of the explanation. */
  async told(object) {
    const { summary, points, removal } = await this.explain(object);
    const words = points.flatMap(({ about, text, error, advice }) => [
      about,
      text,
      error && describeError(error),
      advice,
    ]);
    return [summary, ...words, ...removal].filter(Boolean).join('\n');
  }
}
