# Diagnoses many nodes, and gathers a report and a bundle from each. It applies no fix.
#
#   ansible-playbook -i INVENTORY ansible/diagnose.yml
- name: Diagnose Kubernetes nodes
  hosts: all
  become: true
  gather_facts: false
  vars:
    wizard_binaries: "{{ playbook_dir }}/../dist"
    wizard_results: "{{ lookup('env', 'PWD') }}/wizard-results"
    wizard_path: /usr/local/bin/wizard
    wizard_timeout: 10s
    wizard_architectures: { x86_64: amd64, aarch64: arm64 }
  tasks:
    - name: Ask for the architecture
      ansible.builtin.command: uname -m
      register: machine
      changed_when: false

    - name: Copy the wizard
      ansible.builtin.copy:
        src: "{{ wizard_binaries }}/wizard-linux-{{ wizard_architectures[machine.stdout] }}"
        dest: "{{ wizard_path }}"
        mode: "0755"

    - name: Diagnose
      ansible.builtin.command:
        argv: ["{{ wizard_path }}", diagnose, --format, json, --timeout, "{{ wizard_timeout }}"]
      register: report
      changed_when: false
      failed_when: report.rc not in [0, 1, 3] # a fault, or no verdict, is a result too

    - name: Collect a bundle
      ansible.builtin.command:
        argv: ["{{ wizard_path }}", collect, --timeout, "{{ wizard_timeout }}"]
      register: bundle
      changed_when: false

    - name: Save both on this machine
      delegate_to: localhost
      become: false
      block:
        - name: Make the directory
          ansible.builtin.file:
            path: "{{ wizard_results }}"
            state: directory
            mode: "0700"

        - name: Write the files
          ansible.builtin.copy:
            content: "{{ item.text }}\n"
            dest: "{{ wizard_results }}/{{ inventory_hostname }}.{{ item.kind }}.json"
            mode: "0600"
          loop:
            - { kind: report, text: "{{ report.stdout | string }}" }
            - { kind: bundle, text: "{{ bundle.stdout | string }}" }
          loop_control:
            label: "{{ item.kind }}"

    - name: Show the verdict and the causes
      vars:
        parsed: "{{ report.stdout | from_json }}"
      ansible.builtin.debug:
        msg: "{{ ([parsed.verdict] + parsed.findings | map(attribute='cause') | list) | join(' ') }}"
