output "rendered" {
  description = "The Ignition config, or the MachineConfig for OpenShift."
  value       = data.external.config.result.rendered
  sensitive   = true
}

output "butane" {
  description = "The same config as one Butane file."
  value       = data.external.config.result.butane
  sensitive   = true
}

output "sha256" {
  description = "The SHA-256 of rendered, in hexadecimal."
  value       = data.external.config.result.sha256
}

output "size" {
  description = "The size of rendered, in bytes."
  value       = tonumber(data.external.config.result.size)
}

output "advice" {
  description = "What works as written, but is fragile or has a better form, as text."
  value       = lookup(data.external.config.result, "advice", "")
}

output "warnings" {
  description = "The warnings, as text. Empty if there are none."
  value       = data.external.config.result.warnings
}
