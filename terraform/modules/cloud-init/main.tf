# Renders cloud-init for Debian 13. Machines make and share the secrets themselves, so none is here.

locals {
  machines = merge(
    { node = { role = "node", address = "", disk = "" } },
    {
      for index, address in var.control_addresses : "control${index}" => {
        role    = "control"
        address = address
        disk    = try(var.control_disks[index], "")
      }
    },
  )

  # Each becomes a bash array.
  facts = {
    for name, machine in local.machines : name => {
      role               = [machine.role]
      address            = [machine.address]
      disk               = [machine.disk]
      controls           = var.control_addresses
      api_hosts          = var.api_hosts
      store              = [var.store]
      platform_packages  = var.platform_packages
      package_urls       = [for package in ["paddock", "paddock-${machine.role}"] : var.packages[package].url]
      package_sums       = [for package in ["paddock", "paddock-${machine.role}"] : var.packages[package].sha256]
      api_settings       = [for key, value in var.settings.api : "${key}=${value}"]
      scheduler_settings = [for key, value in var.settings.scheduler : "${key}=${value}"]
      node_settings      = [for key, value in var.settings.node : "${key}=${value}"]
    }
  }

  units = {
    node    = ["paddock-fleet-set-up.service"]
    control = ["paddock-fleet-set-up.service", "paddock-fleet-tend.timer", "paddock-fleet-tend.service"]
  }

  rendered = {
    for name, machine in local.machines : name => "#cloud-config\n${yamlencode(merge({
      write_files = concat(
        [
          { path = "/usr/local/sbin/paddock-fleet", permissions = "0755", content = file("${path.module}/files/paddock-fleet") },
          { path = "/usr/local/sbin/paddock-set-keys", permissions = "0755", content = file("${path.module}/../shared/set-keys") },
          { path = "/etc/paddock-fleet/platform", permissions = "0644", content = var.platform },
          {
            path        = "/etc/paddock-fleet/facts"
            permissions = "0644"
            content = join("", [
              for key, words in local.facts[name] :
              "${key}=(${join(" ", [for word in words : "'${replace(word, "'", "'\\''")}'"])})\n"
            ])
          },
        ],
        [
          for unit in local.units[machine.role] :
          { path = "/etc/systemd/system/${unit}", permissions = "0644", content = file("${path.module}/files/${unit}") }
        ],
      )
      runcmd = [["systemctl", "enable", "--now", "--no-block", "paddock-fleet-set-up.service"]]
    }, length(var.ssh_keys) > 0 ? { ssh_authorized_keys = var.ssh_keys } : {}))}"
  }
}

output "control" {
  description = "User data for each control machine, in the order of their addresses."
  value       = [for index, address in var.control_addresses : local.rendered["control${index}"]]
}

output "node" {
  description = "User data for every node."
  value       = local.rendered.node
}
