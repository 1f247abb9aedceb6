<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xf" complete_cpuset="0xf" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0xf" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" local_memory="1073741824"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-12]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-11]" pci_busid="0000:10:01.0" pci_type="0604 [8086:352a] [0000:0000] 04">
          <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
        </object>
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[12-12]" pci_busid="0000:10:02.0" pci_type="0604 [8086:352a] [0000:0000] 04">
          <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2" local_memory="1073741824"/>
      <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[80-84]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[81-84]" pci_busid="0000:80:01.0" pci_type="0604 [8086:352a] [0000:0000] 04">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[82-84]" pci_busid="0000:81:00.0" pci_type="0604 [8086:352a] [0000:0000] 04">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[83-83]" pci_busid="0000:82:00.0" pci_type="0604 [8086:352a] [0000:0000] 04">
              <object type="PCIDev" pci_busid="0000:83:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[84-84]" pci_busid="0000:82:01.0" pci_type="0604 [8086:352a] [0000:0000] 04">
              <object type="PCIDev" pci_busid="0000:84:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
