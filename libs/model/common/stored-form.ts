// A state is stored as a protobuf message with the same fields, so no code maps one to the other.
import { type Json, type JsonObject, valueAt, withoutKeys } from '../../util/json.js';
import type { SharedValues } from './shared-json.js';

/** What the code generator gives for a message. */
export interface Message<Stored> {
  encode(message: Stored): { finish(): Uint8Array };
  decode(bytes: Uint8Array): Stored;
  fromJSON(json: unknown): Stored;
}

/** Stores some of a state's fields. */
export interface StoredForm {
  write(state: object, shared: SharedValues): Uint8Array;
  read(bytes: Uint8Array, shared: Json[]): object;
  /** From a snapshot of version 1. A field that has been renamed since has its old name as `json_name`. */
  readJson(state: JsonObject): object;
}

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type ValueOf<T> = NonNullable<T[keyof T]>;

/** The path of each field that one side lacks, or that the message cannot hold. */
type Mismatches<State, Stored, Path extends string = ''> =
  Same<State, Stored> extends true
    ? never
    : [State, Stored] extends [readonly (infer Item)[], readonly (infer StoredItem)[]]
      ? Mismatches<Item, StoredItem, Path>
      : [State, Stored] extends [object, object]
        ? number extends keyof Stored
          ? Mismatches<ValueOf<State>, ValueOf<Stored>, Path>
          : FieldMismatches<State, Stored, Path, (keyof State | keyof Stored) & string>
        : [State] extends [Stored]
          ? never
          : Path;

type FieldMismatches<State, Stored, Path extends string, Key extends string> = Key extends keyof State &
  keyof Stored
  ? Extract<State[Key], undefined> extends Stored[Key]
    ? Mismatches<NonNullable<State[Key]>, NonNullable<Stored[Key]>, `${Path}.${Key}`>
    : `${Path}.${Key}`
  : `${Path}.${Key}`;

type WithIndexes<State, Shared> = { [Key in keyof State]: Key extends Shared ? number : State[Key] };

/** A message that has exactly the state's fields. Otherwise the compiler names those that differ. */
export type MessageFor<State, Stored, Shared = never> = Message<Stored> &
  NoInfer<Refusing<Mismatches<WithIndexes<State, Shared>, Stored>>>;

type Refusing<Paths> = [Paths] extends [never] ? unknown : { differsFromStoredProto: Paths };

/** The message holds each field of `sharedFields` as the index of a shared value. */
export function storedForm<Stored>(message: Message<Stored>, sharedFields: string[] = []): StoredForm {
  const withShared = (fields: unknown, convert: (value: unknown) => unknown, from = fields) => {
    const result: Record<string, unknown> = { ...(fields as object) };
    for (const field of sharedFields) {
      const value = valueAt(from, field);
      result[field] = value === undefined ? undefined : convert(value);
    }
    return result;
  };
  return {
    write: (state, shared) =>
      message.encode(withShared(state, (value) => shared.indexOf(value)) as Stored).finish(),
    read: (bytes, shared) => withShared(message.decode(bytes), (index) => shared[index as number]),
    readJson: (state) =>
      withShared(message.fromJSON(withoutKeys(state, sharedFields)), (value) => value, state),
  };
}
