export { prepare } from "../up/request.js";
