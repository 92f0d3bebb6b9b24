// A service's health check, since the image has neither curl nor wget. Docker keeps what it prints.
import { SERVING_PATH } from '../../libs/service/readiness.js';
import { httpProbe } from '../local/child.js';
import { failWith } from '../terminal.js';

await httpProbe(`http://${process.env.DROVER_HTTP_LISTEN}${SERVING_PATH}`)().catch(failWith);
