module "node" {
  source = "../../terraform"

  path     = "${path.module}/../node.yaml"
  vars     = { home = "/var/lib/mounter" }
  max_size = "aws"
}

# Pass it on as the machine's user data.
output "user_data" {
  value = module.node.rendered
}
