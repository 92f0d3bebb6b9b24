import { autoscalerSettings } from '../../libs/service/catalog.js';
import { serveGrpc } from '../../libs/service/grpc-server.js';
import { serveHttp } from '../../libs/service/http.js';
import { Readiness } from '../../libs/service/readiness.js';
import { runService } from '../../libs/service/run-service.js';

runService('autoscaler', autoscalerSettings, async (service) => {
  const readiness = new Readiness();
  await serveHttp(service, { readiness });
  await serveGrpc(service, readiness);
});
