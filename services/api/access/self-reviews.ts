// Answers `kubectl auth can-i` and `kubectl auth whoami`.
import { SECRET_REFUSAL } from '../../../libs/resources/identify.js';
import type { Call } from '../http/exchange.js';
import type { User } from '../http/user.js';
import { ACCESS_REVIEWS, RULES_REVIEWS, SECRETS } from '../resources.js';
import { type Question, questionIn } from './question.js';
import { isServedPath, NON_RESOURCE_RULES, roleAllows, rulesOf } from './roles.js';

export function reviewSelf(call: Call): object {
  const { apiVersion, kind } = call.type;
  return { apiVersion, kind, metadata: {}, ...findingsOf(call) };
}

function findingsOf(call: Call): object {
  const { type, user } = call;
  if (type === ACCESS_REVIEWS) {
    const spec = questionIn(call);
    const reason = whyNot(user, spec);
    return { spec, status: { allowed: reason === undefined, reason } };
  }
  if (type !== RULES_REVIEWS) return { status: { userInfo: { username: user.name } } };
  // A role is the same in every namespace.
  const rules = { resourceRules: rulesOf(user.role), nonResourceRules: NON_RESOURCE_RULES };
  return { spec: {}, status: { ...rules, incomplete: false } };
}

function whyNot({ name, role }: User, question: Question): string | undefined {
  const { resourceAttributes: asked, nonResourceAttributes: url } = question;
  const unserved = 'Drover does not serve that';
  if (!asked) return url?.verb === 'get' && isServedPath(url.path) ? undefined : unserved;
  if (asked.resource === SECRETS.plural) return SECRET_REFUSAL;

  const { verb, group, resource, subresource } = asked;
  const isCoveredFor = (holder: User['role']) =>
    rulesOf(holder).some(
      ({ verbs, apiGroups, resources }) =>
        (group === '*' || apiGroups.includes(group)) &&
        resources.includes(subresource ? `${resource}/${subresource}` : resource) &&
        (verb === '*' ? roleAllows(holder, verb) : verbs.includes(verb)),
    );
  if (resource === '*' ? roleAllows(role, verb) : isCoveredFor(role)) return undefined;
  return resource === '*' || isCoveredFor('admin') ? `${name} may only read` : unserved;
}
