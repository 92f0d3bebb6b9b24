// The flags that several commands take.
import { Option } from 'commander';
import { joinSelectors } from './options.js';

export const filename = () =>
  new Option('-f, --filename <path>', 'a file, a folder, or - for standard input; repeatable').argParser(
    (path, earlier: string[] = []) => [...earlier, path],
  );
export const recursive = () => new Option('-R, --recursive', 'read the subfolders of a folder too');
export const selector = () =>
  new Option('-l, --selector <selector>', 'only objects with these labels, such as a=b,c!=d').argParser(
    joinSelectors,
  );
export const allNamespaces = () => new Option('-A, --all-namespaces', 'look in every namespace');
export const fieldSelector = () =>
  new Option(
    '--field-selector <selector>',
    'only objects with these fields, such as status.phase=Failed',
  ).argParser(joinSelectors);
export const ignoreNotFound = () => new Option('--ignore-not-found', 'a missing object is no error');
export const noHeaders = () => new Option('--no-headers', 'leave out the header of a table');
export const output = (formats: string[]) =>
  new Option('-o, --output <format>', 'instead of a table').choices(formats);
