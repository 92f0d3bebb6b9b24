import { z } from 'zod';
import type { AwsCloud } from '../model/cloud.js';
import { invalidCombination } from '../model/errors.js';
import type { Filter } from '../model/filters.js';
import { type PageRequest, pageOf } from '../model/paging.js';
import { type Action, type ActionContext, integer, list, readParams } from './action.js';
import type { XmlFields } from './xml.js';

export interface Query extends PageRequest {
  ids: string[];
  filters: Filter[];
}

export const texts = list(z.string());
const filterParam = z
  .object({ Name: z.string(), Value: list(z.string(), 0, Number.MAX_SAFE_INTEGER) })
  .transform(({ Name, Value }) => ({ name: Name, values: Value }));

/** The parameters that every Describe call shares. `idName` is the one that lists ids. */
export function queryReader(idName: string, largestPage = 1000): (context: ActionContext) => Query {
  const idSchema = z.object({ [idName]: texts });
  const schema = z.object({
    Filter: list(filterParam),
    MaxResults: integer(5, largestPage).optional(),
    NextToken: z.string().optional(),
  });
  return (context) => {
    const { Filter, MaxResults, NextToken } = readParams(schema, context);
    const ids = readParams(idSchema, context)[idName] ?? [];
    if (ids.length > 0 && MaxResults !== undefined) {
      throw invalidCombination(`The parameter ${idName} cannot be used with the parameter MaxResults`);
    }
    return { ids, filters: Filter, maxResults: MaxResults, nextToken: NextToken };
  };
}

interface Listing<T> {
  idName: string;
  resultName: string;
  /** 0 for an action without paging. */
  largestPage?: number;
  find(context: ActionContext, query: Query): T[];
  toXml(item: T, cloud: AwsCloud): XmlFields;
}

export function listing<T>({ idName, resultName, largestPage, find, toXml }: Listing<T>): Action {
  const readQuery = queryReader(idName, largestPage || undefined);
  return {
    empty: { [resultName]: [] },
    run: (context) => {
      const query = readQuery(context);
      const found = find(context, query);
      const whole = query.ids.length > 0 || largestPage === 0;
      const page = whole ? { items: found } : pageOf(context.cloud.world, found, query);
      return {
        [resultName]: page.items.map((item) => toXml(item, context.cloud)),
        nextToken: page.nextToken,
      };
    },
  };
}

type Source<T> = { describe(region: string, ids: string[], filters: Filter[]): T[] };
export const from =
  <T>(sourceOf: (cloud: AwsCloud) => Source<T>): Listing<T>['find'] =>
  ({ cloud, region }, { ids, filters }) =>
    sourceOf(cloud).describe(region, ids, filters);
