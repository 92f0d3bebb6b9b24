import { AdviceDefinition, type StatusResponse } from '../../libs/gen/drover/v1/advice.js';
import { timestamp } from '../../libs/views/metadata.js';
import { withService } from '../client/controller.js';
import { keepLooking } from '../client/watch.js';
import type { SelectOptions } from '../options.js';
import { printData } from '../output/data.js';
import { redrawScreen, screenWidth, wrapped } from '../output/screen.js';
import { isScreen, type Line, toned } from '../style.js';
import { print, printStyled } from '../terminal.js';
import { MOST_LISTED, statusData, statusLines } from './status-output.js';

const PAUSE_MS = 1000;

interface StatusOptions extends SelectOptions {
  watch?: boolean;
  output?: 'json' | 'yaml';
}

export function runStatus(options: StatusOptions): Promise<void> {
  const { output, watch } = options;
  const request = {
    namespace: options.allNamespaces ? '' : options.namespace,
    mostListed: output ? 0 : MOST_LISTED,
  };
  return withService(AdviceDefinition, options, async (advice) => {
    const read = () => advice.status(request);
    if (watch) return !output && isScreen(process.stdout) ? keepOnScreen(read) : printChanges(read, output);
    const status = await read();
    if (output) return printData(statusData(status), output);
    const lines = statusLines(status);
    printStyled(process.stdout.isTTY ? lines.flatMap((line) => wrapped(line, screenWidth())) : lines);
  });
}

function keepOnScreen(read: () => Promise<StatusResponse>): Promise<void> {
  let [lines, time]: [Line[], string] = [[], ''];
  return keepLooking(
    PAUSE_MS,
    async () => {
      const status = await read();
      [lines, time] = [statusLines(status), timestamp(status.time)];
      redrawScreen([[toned('faint', `As of ${time}. Ctrl-C ends the watch.`)], ...lines]);
    },
    (reason) => redrawScreen([[toned('bad', `Out of date since ${time}: ${reason}`)], ...lines]),
  );
}

function printChanges(read: () => Promise<StatusResponse>, output: StatusOptions['output']): Promise<void> {
  let last = '';
  return keepLooking(PAUSE_MS, async () => {
    const status = await read();
    const content = JSON.stringify({ ...status, time: 0 });
    if (content === last) return;
    last = content;
    if (output === 'json') return print(JSON.stringify(statusData(status)));
    print(output ? '---' : `--- ${timestamp(status.time)}`);
    if (output) await printData(statusData(status), output);
    else printStyled(statusLines(status));
  });
}
