// The priority expander's ConfigMap.
import { RE2JS } from 're2js';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../../libs/util/errors.js';

export interface Priority {
  priority: number;
  matches(groupId: string): boolean;
}

const schema = z.record(z.string().regex(/^-?\d+$/), z.array(z.coerce.string()));

/** The patterns are Go's, and take linear time whatever they are. */
export function readPriorities(text: string): { priorities: Priority[]; problem?: string } {
  try {
    const table = schema.safeParse(parse(text));
    if (!table.success)
      throw new Error('"priorities" must map whole numbers to lists of regular expressions');
    const priorities = Object.entries(table.data).map(([priority, texts]) => {
      const patterns = texts.map((each) => RE2JS.compile(each));
      return {
        priority: Number(priority),
        matches: (id: string) => patterns.some((pattern) => pattern.matcher(id).find()),
      };
    });
    return { priorities };
  } catch (error) {
    return { priorities: [], problem: messageOf(error).split('\n')[0] };
  }
}
