import { httpModule } from "./support/http-client.ts";

export default httpModule("https");
