const CONTROLLER = 'services/machine-controller/';
const REMOVAL = `${CONTROLLER}removal/`;

/** The ways to start a deletion, each with the files outside `removal/` that carry a user's own delete there. */
const WAYS = [
  [/\$case: ['"]deletionRequested['"]/, []],
  [/\brequestDeletion\b/, []],
  [/\brequestForUser\b/, ['commands/decide.ts']],
  [/\brequestWithOwner\b/, ['machine/owner.ts', 'advice/plan/dry-run.ts']],
];

/** One line for each source file that starts a deletion, and may not. `texts` is by path. */
export function deletionsOutsideRemoval(texts) {
  return [...texts].flatMap(([path, text]) => {
    const mayNot = ([way, allowed]) => way.test(text) && !allowed.some((file) => path === CONTROLLER + file);
    return !path.startsWith(REMOVAL) && WAYS.some(mayNot)
      ? `${path} starts a deletion: propose a removal in ${REMOVAL}reasons instead`
      : [];
  });
}
